<!-- A car: wheelbase 0.26 m, track 0.26 m, wheel radius 0.05 m, base_link at the middle of the driven rear axle.
     Each front wheel rolls freely and steers on its own joint, positive to the left. It needs a world with a floor. -->
<mujoco model="ackermann">
  <compiler angle="degree"/>
  <option timestep="0.001" integrator="implicitfast"/>

  <asset>
    <material name="ackermann_paint" rgba="0.82 0.24 0.2 1" specular="0.5" shininess="0.6"/>
    <material name="ackermann_shell" rgba="0.94 0.94 0.92 1" specular="0.3" emission="0.1"/>
    <material name="ackermann_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="ackermann_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
  </asset>

  <default>
    <default class="ackermann">
      <!-- With conaffinity 0 the robot's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <site size="0.005" group="4"/>
      <default class="ackermann_hull">
        <!-- The second bit lets two robots collide. -->
        <geom contype="3" conaffinity="2" material="ackermann_paint"/>
      </default>
      <default class="ackermann_trim">
        <geom contype="0" conaffinity="0" group="1" material="ackermann_shell"/>
      </default>
      <default class="ackermann_wheel">
        <!-- An ellipsoid touches at one point, so a steered wheel does not scrub. -->
        <joint axis="0 1 0" armature="0.002" damping="0.0005"/>
        <geom type="ellipsoid" size="0.05 0.016 0.05" mass="0.15" material="ackermann_rubber"/>
      </default>
      <default class="ackermann_steer">
        <joint axis="0 0 1" armature="0.005" damping="0.02"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.05" childclass="ackermann">
      <freejoint name="base_joint"/>
      <inertial pos="0.12 0 0.005" mass="3.3" diaginertia="0.015 0.04 0.05"/>
      <camera name="follow" mode="track" pos="-0.45 -0.9 0.45" xyaxes="0.85 -0.52 0 0.19 0.32 0.93" fovy="45"/>
      <site name="imu"/>
      <!-- The lidar's housing has a gap at the scan plane, so no beam meets the robot itself. -->
      <site name="lrf" pos="0.1 0 0.122"/>
      <geom class="ackermann_trim" type="cylinder" pos="0.1 0 0.101" size="0.036 0.019" material="ackermann_accent"/>
      <geom class="ackermann_trim" type="cylinder" pos="0.1 0 0.136" size="0.036 0.012" material="ackermann_rubber"/>

      <geom name="chassis" class="ackermann_hull" type="box" pos="0.13 0 0.01" size="0.2 0.08 0.028"/>
      <geom name="bumper_front" class="ackermann_hull" type="capsule" fromto="0.34 -0.14 0 0.34 0.14 0" size="0.018" material="ackermann_shell"/>
      <geom name="bumper_rear" class="ackermann_hull" type="capsule" fromto="-0.08 -0.14 0 -0.08 0.14 0" size="0.018" material="ackermann_shell"/>
      <geom class="ackermann_trim" type="box" pos="0.1 0 0.056" size="0.085 0.07 0.018" material="ackermann_rubber"/>
      <geom class="ackermann_trim" type="box" pos="0.1 0 0.078" size="0.09 0.074 0.004" material="ackermann_paint"/>
      <geom class="ackermann_trim" type="box" pos="0.255 0 0.038" size="0.07 0.018 0.001"/>
      <geom class="ackermann_trim" type="box" pos="-0.055 0 0.078" euler="0 12 0" size="0.025 0.12 0.003"/>
      <geom class="ackermann_trim" type="box" pos="-0.05 0 0.056" size="0.008 0.04 0.02" material="ackermann_rubber"/>
      <geom class="ackermann_trim" type="cylinder" zaxis="0 1 0" size="0.008 0.12"/>
      <geom class="ackermann_trim" type="cylinder" pos="0.26 0 0" zaxis="0 1 0" size="0.008 0.12"/>

      <body name="wheel_rl" pos="0 0.13 0">
        <joint name="wheel_rl" class="ackermann_wheel"/>
        <geom name="tyre_rl" class="ackermann_wheel"/>
        <geom class="ackermann_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="ackermann_rubber"/>
        <geom class="ackermann_trim" type="box" size="0.036 0.018 0.008" material="ackermann_accent"/>
      </body>
      <body name="wheel_rr" pos="0 -0.13 0">
        <joint name="wheel_rr" class="ackermann_wheel"/>
        <geom name="tyre_rr" class="ackermann_wheel"/>
        <geom class="ackermann_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="ackermann_rubber"/>
        <geom class="ackermann_trim" type="box" size="0.036 0.018 0.008" material="ackermann_accent"/>
      </body>
      <body name="steer_fl" pos="0.26 0.13 0">
        <joint name="steer_fl" class="ackermann_steer" range="-52 52"/>
        <geom class="ackermann_trim" type="sphere" size="0.014" mass="0.05"/>
        <body name="wheel_fl">
          <joint name="wheel_fl" class="ackermann_wheel" armature="0.0001" damping="0.0001"/>
          <geom name="tyre_fl" class="ackermann_wheel"/>
          <geom class="ackermann_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="ackermann_rubber"/>
          <geom class="ackermann_trim" type="box" size="0.036 0.018 0.008" material="ackermann_accent"/>
        </body>
      </body>
      <body name="steer_fr" pos="0.26 -0.13 0">
        <joint name="steer_fr" class="ackermann_steer" range="-52 52"/>
        <geom class="ackermann_trim" type="sphere" size="0.014" mass="0.05"/>
        <body name="wheel_fr">
          <joint name="wheel_fr" class="ackermann_wheel" armature="0.0001" damping="0.0001"/>
          <geom name="tyre_fr" class="ackermann_wheel"/>
          <geom class="ackermann_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="ackermann_rubber"/>
          <geom class="ackermann_trim" type="box" size="0.036 0.018 0.008" material="ackermann_accent"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
