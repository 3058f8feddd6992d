cmake_minimum_required(VERSION 3.20)
project(simulation_interfaces C CXX)
include(../generate.cmake)
