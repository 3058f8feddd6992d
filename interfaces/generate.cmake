# Generates the including package's msg/, srv/ and action/ with the ROS wheels' own generators, for the virtual
# environment given as CMAKE_INSTALL_PREFIX. The Makefile runs this only where no ROS is sourced.

set(CMAKE_PREFIX_PATH "${CMAKE_INSTALL_PREFIX}")
set(ENV{AMENT_PREFIX_PATH} "${CMAKE_INSTALL_PREFIX}")
set(Python3_EXECUTABLE "${CMAKE_INSTALL_PREFIX}/bin/python")
set(BUILD_TESTING OFF)
# The prefix is the virtual environment's, not a workspace's: it needs no set-up scripts.
set(AMENT_CMAKE_ENVIRONMENT_GENERATION OFF)
set(AMENT_CMAKE_ENVIRONMENT_PACKAGE_GENERATION OFF)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(dependencies builtin_interfaces geometry_msgs std_msgs ${FURTHER_DEPENDENCIES})
foreach(dependency IN LISTS dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

# Python needs only the C type support, and the C++ kinds take half of the build's time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^rosidl_typesupport_([a-z]+_)?cpp:")

file(GLOB declarations RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${declarations} DEPENDENCIES ${dependencies})
ament_package()

# The wheels export include folders of the machine that built them, and CMake refuses folders that do not exist.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()
