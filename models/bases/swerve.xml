<!-- Four steered and driven wheels of radius 0.05 m at x = ±0.16 m, y = ±0.16 m. At a steering angle of 0 a positive
     wheel speed drives forward; steering is positive to the left and has no stop. It needs a world with a floor. -->
<mujoco model="swerve">
  <compiler angle="degree"/>
  <option timestep="0.001" integrator="implicitfast"/>

  <asset>
    <material name="swerve_paint" rgba="0.3 0.42 0.72 1" specular="0.5" shininess="0.6"/>
    <material name="swerve_shell" rgba="0.94 0.94 0.92 1" specular="0.3" emission="0.1"/>
    <material name="swerve_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="swerve_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
  </asset>

  <default>
    <default class="swerve">
      <!-- With conaffinity 0 the robot's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <site size="0.005" group="4"/>
      <default class="swerve_hull">
        <!-- The second bit lets two robots collide. -->
        <geom contype="3" conaffinity="2" material="swerve_paint"/>
      </default>
      <default class="swerve_trim">
        <geom contype="0" conaffinity="0" group="1" material="swerve_shell"/>
      </default>
      <default class="swerve_wheel">
        <!-- An ellipsoid touches at one point, so a steered wheel does not scrub. -->
        <joint axis="0 1 0" armature="0.002" damping="0.0005"/>
        <geom type="ellipsoid" size="0.05 0.016 0.05" mass="0.15" material="swerve_rubber"/>
      </default>
      <default class="swerve_steer">
        <joint axis="0 0 1" armature="0.005" damping="0.02"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.05" childclass="swerve">
      <freejoint name="base_joint"/>
      <inertial pos="0 0 0.02" mass="4" diaginertia="0.04 0.04 0.075"/>
      <camera name="follow" mode="track" pos="-0.55 -0.9 0.45" xyaxes="0.85 -0.52 0 0.19 0.32 0.93" fovy="45"/>
      <site name="imu"/>
      <!-- The lidar's housing has a gap at the scan plane, so no beam meets the robot itself. -->
      <site name="lrf" pos="0 0 0.146"/>
      <geom class="swerve_trim" type="cylinder" pos="0 0 0.125" size="0.036 0.019" material="swerve_accent"/>
      <geom class="swerve_trim" type="cylinder" pos="0 0 0.16" size="0.036 0.012" material="swerve_rubber"/>

      <geom name="chassis" class="swerve_hull" type="box" pos="0 0 0.078" size="0.22 0.22 0.012"/>
      <geom class="swerve_trim" type="box" pos="0 0 0.031" size="0.095 0.095 0.035" material="swerve_rubber"/>
      <geom class="swerve_trim" type="box" pos="0 0 0.098" size="0.11 0.11 0.008"/>
      <geom class="swerve_trim" type="box" pos="0.185 0 0.094" size="0.012 0.08 0.004" material="swerve_accent"/>

      <body name="steer_fl" pos="0.16 0.16 0">
        <joint name="steer_fl" class="swerve_steer"/>
        <geom class="swerve_trim" type="cylinder" pos="0 0 0.082" size="0.034 0.028" mass="0.1"/>
        <geom class="swerve_trim" type="box" pos="0 -0.022 0.024" size="0.014 0.003 0.034"/>
        <body name="wheel_fl">
          <joint name="wheel_fl" class="swerve_wheel"/>
          <geom name="tyre_fl" class="swerve_wheel"/>
          <geom class="swerve_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="swerve_rubber"/>
          <geom class="swerve_trim" type="box" size="0.036 0.018 0.008" material="swerve_accent"/>
        </body>
      </body>
      <body name="steer_fr" pos="0.16 -0.16 0">
        <joint name="steer_fr" class="swerve_steer"/>
        <geom class="swerve_trim" type="cylinder" pos="0 0 0.082" size="0.034 0.028" mass="0.1"/>
        <geom class="swerve_trim" type="box" pos="0 0.022 0.024" size="0.014 0.003 0.034"/>
        <body name="wheel_fr">
          <joint name="wheel_fr" class="swerve_wheel"/>
          <geom name="tyre_fr" class="swerve_wheel"/>
          <geom class="swerve_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="swerve_rubber"/>
          <geom class="swerve_trim" type="box" size="0.036 0.018 0.008" material="swerve_accent"/>
        </body>
      </body>
      <body name="steer_rl" pos="-0.16 0.16 0">
        <joint name="steer_rl" class="swerve_steer"/>
        <geom class="swerve_trim" type="cylinder" pos="0 0 0.082" size="0.034 0.028" mass="0.1"/>
        <geom class="swerve_trim" type="box" pos="0 -0.022 0.024" size="0.014 0.003 0.034"/>
        <body name="wheel_rl">
          <joint name="wheel_rl" class="swerve_wheel"/>
          <geom name="tyre_rl" class="swerve_wheel"/>
          <geom class="swerve_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="swerve_rubber"/>
          <geom class="swerve_trim" type="box" size="0.036 0.018 0.008" material="swerve_accent"/>
        </body>
      </body>
      <body name="steer_rr" pos="-0.16 -0.16 0">
        <joint name="steer_rr" class="swerve_steer"/>
        <geom class="swerve_trim" type="cylinder" pos="0 0 0.082" size="0.034 0.028" mass="0.1"/>
        <geom class="swerve_trim" type="box" pos="0 0.022 0.024" size="0.014 0.003 0.034"/>
        <body name="wheel_rr">
          <joint name="wheel_rr" class="swerve_wheel"/>
          <geom name="tyre_rr" class="swerve_wheel"/>
          <geom class="swerve_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="swerve_rubber"/>
          <geom class="swerve_trim" type="box" size="0.036 0.018 0.008" material="swerve_accent"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
