<!-- Four mecanum wheels of radius 0.05 m at x = ±0.15 m, y = ±0.15 m, each with twelve free rollers at 45°.
     A positive wheel speed drives forward; seen from above the top rollers form an X. It needs a world with a floor. -->
<mujoco model="mecanum">
  <compiler angle="degree"/>
  <option timestep="0.001" integrator="implicitfast"/>

  <asset>
    <material name="mecanum_paint" rgba="0.95 0.74 0.22 1" specular="0.5" shininess="0.6"/>
    <material name="mecanum_shell" rgba="0.94 0.94 0.92 1" specular="0.3" emission="0.1"/>
    <material name="mecanum_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="mecanum_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
  </asset>

  <default>
    <default class="mecanum">
      <!-- With conaffinity 0 the robot's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <site size="0.005" group="4"/>
      <default class="mecanum_hull">
        <!-- The second bit lets two robots collide. -->
        <geom contype="3" conaffinity="2" material="mecanum_paint"/>
      </default>
      <default class="mecanum_trim">
        <geom contype="0" conaffinity="0" group="1" material="mecanum_shell"/>
      </default>
      <default class="mecanum_wheel">
        <joint axis="0 1 0" armature="0.002" damping="0.0005"/>
        <geom type="cylinder" zaxis="0 1 0" size="0.04 0.008" mass="0.15" contype="0" group="1" material="mecanum_shell"/>
      </default>
      <default class="mecanum_roller">
        <!-- Seen along the axle, a roller's curvature is the wheel's, so twelve of them roll without a bump. -->
        <joint axis="1 0 0" armature="2e-6" damping="1e-6"/>
        <geom type="ellipsoid" size="0.0300 0.01 0.01" mass="0.01" material="mecanum_rubber"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.05" childclass="mecanum">
      <freejoint name="base_joint"/>
      <inertial pos="0 0 0.01" mass="2.92" diaginertia="0.02 0.035 0.05"/>
      <camera name="follow" mode="track" pos="-0.55 -0.9 0.45" xyaxes="0.85 -0.52 0 0.19 0.32 0.93" fovy="45"/>
      <site name="imu"/>
      <!-- The lidar's housing has a gap at the scan plane, so no beam meets the robot itself. -->
      <site name="lrf" pos="0 0 0.132"/>
      <geom class="mecanum_trim" type="cylinder" pos="0 0 0.111" size="0.036 0.019" material="mecanum_accent"/>
      <geom class="mecanum_trim" type="cylinder" pos="0 0 0.146" size="0.036 0.012" material="mecanum_rubber"/>

      <geom name="chassis" class="mecanum_hull" type="box" pos="0 0 0.068" size="0.22 0.18 0.012"/>
      <geom class="mecanum_trim" type="box" pos="0 0 0.016" size="0.19 0.12 0.04" material="mecanum_rubber"/>
      <geom class="mecanum_trim" type="box" pos="-0.02 0 0.086" size="0.17 0.14 0.006"/>
      <geom class="mecanum_trim" type="box" pos="0.185 0 0.084" size="0.012 0.1 0.004" material="mecanum_accent"/>

      <body name="wheel_fl" pos="0.15 0.15 0">
        <joint name="wheel_fl" class="mecanum_wheel"/>
        <geom class="mecanum_wheel"/>
        <geom class="mecanum_trim" type="box" size="0.024 0.011 0.006" material="mecanum_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_fl" pos="0 0 -0.04" euler="0 0 -45">
            <joint name="roller_fl" class="mecanum_roller"/>
            <geom name="roller_fl" class="mecanum_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_fr" pos="0.15 -0.15 0">
        <joint name="wheel_fr" class="mecanum_wheel"/>
        <geom class="mecanum_wheel"/>
        <geom class="mecanum_trim" type="box" size="0.024 0.011 0.006" material="mecanum_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_fr" pos="0 0 -0.04" euler="0 0 45">
            <joint name="roller_fr" class="mecanum_roller"/>
            <geom name="roller_fr" class="mecanum_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_rl" pos="-0.15 0.15 0">
        <joint name="wheel_rl" class="mecanum_wheel"/>
        <geom class="mecanum_wheel"/>
        <geom class="mecanum_trim" type="box" size="0.024 0.011 0.006" material="mecanum_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_rl" pos="0 0 -0.04" euler="0 0 45">
            <joint name="roller_rl" class="mecanum_roller"/>
            <geom name="roller_rl" class="mecanum_roller"/>
          </body>
        </replicate>
      </body>
      <body name="wheel_rr" pos="-0.15 -0.15 0">
        <joint name="wheel_rr" class="mecanum_wheel"/>
        <geom class="mecanum_wheel"/>
        <geom class="mecanum_trim" type="box" size="0.024 0.011 0.006" material="mecanum_accent"/>
        <replicate count="12" euler="0 30 0" sep="_">
          <body name="roller_rr" pos="0 0 -0.04" euler="0 0 -45">
            <joint name="roller_rr" class="mecanum_roller"/>
            <geom name="roller_rr" class="mecanum_roller"/>
          </body>
        </replicate>
      </body>
    </body>
  </worldbody>
</mujoco>
