<!-- Four omni wheels of radius 0.05 m, 0.18 m from the centre at ±45° and ±135°, each with twelve free rollers.
     A positive wheel speed drives counter-clockwise around the centre. It needs a world with a floor. -->
<mujoco model="omni">
  <compiler angle="degree"/>
  <option timestep="0.001" integrator="implicitfast"/>

  <asset>
    <material name="omni_paint" rgba="0.05 0.58 0.62 1" specular="0.5" shininess="0.6"/>
    <material name="omni_shell" rgba="0.94 0.94 0.92 1" specular="0.3" emission="0.1"/>
    <material name="omni_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="omni_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
  </asset>

  <default>
    <default class="omni">
      <!-- With conaffinity 0 the robot's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <site size="0.005" group="4"/>
      <default class="omni_hull">
        <!-- The second bit lets two robots collide. -->
        <geom contype="3" conaffinity="2" material="omni_paint"/>
      </default>
      <default class="omni_trim">
        <geom contype="0" conaffinity="0" group="1" material="omni_shell"/>
      </default>
      <default class="omni_wheel">
        <joint axis="0 1 0" armature="0.002" damping="0.0005"/>
        <geom type="cylinder" zaxis="0 1 0" size="0.04 0.008" mass="0.15" contype="0" group="1" material="omni_shell"/>
      </default>
      <default class="omni_roller">
        <!-- Seen along the axle, a roller's curvature is the wheel's, so twelve of them roll without a bump. -->
        <joint axis="1 0 0" armature="2e-6" damping="1e-6"/>
        <geom type="ellipsoid" size="0.0224 0.01 0.01" mass="0.01" material="omni_rubber"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.05" childclass="omni">
      <freejoint name="base_joint"/>
      <inertial pos="0 0 0.01" mass="2.92" diaginertia="0.025 0.025 0.045"/>
      <camera name="follow" mode="track" pos="-0.55 -0.9 0.45" xyaxes="0.85 -0.52 0 0.19 0.32 0.93" fovy="45"/>
      <site name="imu"/>
      <!-- The lidar's housing has a gap at the scan plane, so no beam meets the robot itself. -->
      <site name="lrf" pos="0 0 0.135"/>
      <geom class="omni_trim" type="cylinder" pos="0 0 0.114" size="0.036 0.019" material="omni_accent"/>
      <geom class="omni_trim" type="cylinder" pos="0 0 0.149" size="0.036 0.012" material="omni_rubber"/>

      <geom name="chassis" class="omni_hull" type="cylinder" pos="0 0 0.07" size="0.21 0.015"/>
      <geom class="omni_trim" type="cylinder" pos="0 0 0.02" size="0.14 0.035" material="omni_rubber"/>
      <geom class="omni_trim" type="cylinder" pos="0 0 0.09" size="0.16 0.005"/>
      <geom class="omni_trim" type="box" pos="0.15 0 0.09" size="0.05 0.015 0.007" material="omni_accent"/>
      <replicate count="4" euler="0 0 90">
        <geom class="omni_trim" type="cylinder" fromto="0.09 0.09 0 0.122 0.122 0" size="0.018"/>
      </replicate>

      <body name="wheel_fl" pos="0.127279 0.127279 0" euler="0 0 135">
        <joint name="wheel_fl" class="omni_wheel"/>
        <geom class="omni_wheel"/>
        <geom class="omni_trim" type="box" size="0.024 0.011 0.006" material="omni_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_fl" pos="0 0 -0.04">
            <joint name="roller_fl" class="omni_roller"/>
            <geom name="roller_fl" class="omni_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_fr" pos="0.127279 -0.127279 0" euler="0 0 45">
        <joint name="wheel_fr" class="omni_wheel"/>
        <geom class="omni_wheel"/>
        <geom class="omni_trim" type="box" size="0.024 0.011 0.006" material="omni_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_fr" pos="0 0 -0.04">
            <joint name="roller_fr" class="omni_roller"/>
            <geom name="roller_fr" class="omni_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_rl" pos="-0.127279 0.127279 0" euler="0 0 225">
        <joint name="wheel_rl" class="omni_wheel"/>
        <geom class="omni_wheel"/>
        <geom class="omni_trim" type="box" size="0.024 0.011 0.006" material="omni_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_rl" pos="0 0 -0.04">
            <joint name="roller_rl" class="omni_roller"/>
            <geom name="roller_rl" class="omni_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_rr" pos="-0.127279 -0.127279 0" euler="0 0 -45">
        <joint name="wheel_rr" class="omni_wheel"/>
        <geom class="omni_wheel"/>
        <geom class="omni_trim" type="box" size="0.024 0.011 0.006" material="omni_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_rr" pos="0 0 -0.04">
            <joint name="roller_rr" class="omni_roller"/>
            <geom name="roller_rr" class="omni_roller"/>
          </body>
        </replicate>
      </body>
    </body>
  </worldbody>
</mujoco>
