<?xml version="1.0"?>
<package format="3">
  <name>simulation_interfaces</name>
  <version>1.5.1</version>
  <description>The part of simulation_interfaces that fibril_simulation uses, declared to be the same on the wire</description>
  <maintainer email="maintainers@example.invalid">The fibril_simulation project</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
