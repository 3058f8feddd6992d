cmake_minimum_required(VERSION 3.20)
project(control_msgs C CXX)
set(FURTHER_DEPENDENCIES trajectory_msgs)
include(../generate.cmake)
