<!-- A tracked robot: 16 kg, 0.66 m long, end radius 0.08 m, gauge 0.34 m. Each track is one rigid body, moved by a
     `track` driver with the axis [0, 1, 0]. It needs a world with a floor. -->
<mujoco model="crawler">
  <compiler angle="degree"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>

  <asset>
    <material name="crawler_paint" rgba="0.95 0.74 0.22 1" specular="0.5" shininess="0.6"/>
    <material name="crawler_shell" rgba="0.94 0.94 0.92 1" specular="0.3" emission="0.1"/>
    <material name="crawler_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="crawler_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
  </asset>

  <default>
    <default class="crawler">
      <!-- With conaffinity 0 the robot's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <site size="0.005" group="4"/>
      <default class="crawler_hull">
        <!-- The second bit lets two robots collide. -->
        <geom contype="3" conaffinity="2" material="crawler_paint"/>
      </default>
      <default class="crawler_trim">
        <geom contype="0" conaffinity="0" group="1" material="crawler_shell"/>
      </default>
      <default class="crawler_track">
        <geom contype="3" conaffinity="2" friction="1" material="crawler_rubber"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.08" childclass="crawler">
      <freejoint name="base_joint"/>
      <inertial pos="0.02 0 0" mass="10" diaginertia="0.07 0.2 0.24"/>
      <camera name="follow" mode="track" pos="-0.725 -1.35 0.675" xyaxes="0.85 -0.52 0 0.2 0.32 0.93" fovy="45"/>
      <site name="imu"/>
      <!-- The lidar's housing has a gap at the scan plane, so no beam meets the robot itself. -->
      <site name="lrf" pos="0.1 0 0.152"/>
      <geom class="crawler_trim" type="cylinder" pos="0.1 0 0.131" size="0.036 0.019" material="crawler_accent"/>
      <geom class="crawler_trim" type="cylinder" pos="0.1 0 0.166" size="0.036 0.012" material="crawler_rubber"/>

      <geom name="chassis" class="crawler_hull" type="box" pos="0 0 0.035" size="0.24 0.125 0.065"/>
      <geom class="crawler_trim" type="box" pos="-0.02 0 0.106" size="0.2 0.11 0.006"/>
      <geom class="crawler_trim" type="box" pos="-0.12 0 0.124" size="0.07 0.08 0.012" material="crawler_rubber"/>
      <geom class="crawler_trim" type="box" pos="0 0 0.09" size="0.2 0.215 0.003" material="crawler_paint"/>
      <geom class="crawler_trim" type="cylinder" pos="0.24 0.07 0.06" zaxis="1 0 0" size="0.02 0.008"/>
      <geom class="crawler_trim" type="cylinder" pos="0.24 -0.07 0.06" zaxis="1 0 0" size="0.02 0.008"/>

      <body name="track_l" pos="0 0.17 0" childclass="crawler_track">
        <geom name="track_l" type="box" size="0.25 0.04 0.08" mass="2"/>
        <geom name="track_l_front" type="cylinder" pos="0.25 0 0" zaxis="0 1 0" size="0.08 0.04" mass="0.5"/>
        <geom name="track_l_rear" type="cylinder" pos="-0.25 0 0" zaxis="0 1 0" size="0.08 0.04" mass="0.5"/>
        <geom class="crawler_trim" type="cylinder" pos="0.25 0 0" zaxis="0 1 0" size="0.06 0.042" material="crawler_accent"/>
        <geom class="crawler_trim" type="cylinder" pos="-0.25 0 0" zaxis="0 1 0" size="0.06 0.042" material="crawler_accent"/>
        <geom class="crawler_trim" type="box" size="0.26 0.045 0.012"/>
        <replicate count="4" offset="0.09 0 0">
          <geom class="crawler_trim" type="cylinder" pos="-0.135 0 -0.034" zaxis="0 1 0" size="0.032 0.042"/>
        </replicate>
      </body>
      <body name="track_r" pos="0 -0.17 0" childclass="crawler_track">
        <geom name="track_r" type="box" size="0.25 0.04 0.08" mass="2"/>
        <geom name="track_r_front" type="cylinder" pos="0.25 0 0" zaxis="0 1 0" size="0.08 0.04" mass="0.5"/>
        <geom name="track_r_rear" type="cylinder" pos="-0.25 0 0" zaxis="0 1 0" size="0.08 0.04" mass="0.5"/>
        <geom class="crawler_trim" type="cylinder" pos="0.25 0 0" zaxis="0 1 0" size="0.06 0.042" material="crawler_accent"/>
        <geom class="crawler_trim" type="cylinder" pos="-0.25 0 0" zaxis="0 1 0" size="0.06 0.042" material="crawler_accent"/>
        <geom class="crawler_trim" type="box" size="0.26 0.045 0.012"/>
        <replicate count="4" offset="0.09 0 0">
          <geom class="crawler_trim" type="cylinder" pos="-0.135 0 -0.034" zaxis="0 1 0" size="0.032 0.042"/>
        </replicate>
      </body>
    </body>
  </worldbody>
</mujoco>
