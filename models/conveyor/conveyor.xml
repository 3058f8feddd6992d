<!-- A 2 m conveyor that carries three boxes along +x into a bin. The belt is one rigid body, moved by a `track`
     driver with the axis [0, 1, 0]. -->
<mujoco model="conveyor">
  <compiler angle="degree"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>
  <statistic center="0.3 0 0.3" extent="2.5"/>
  <visual>
    <global offwidth="1920" offheight="1080" azimuth="120" elevation="-30"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <map znear="0.005" shadowclip="1"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.55 0.7 0.85" rgb2="0.96 0.97 0.98" width="32" height="192"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.80 0.82 0.84" rgb2="0.76 0.78 0.81" width="128" height="128"/>
    <material name="floor" texture="floor" texrepeat="2 2" texuniform="true" specular="0.05"/>
    <material name="plaster" rgba="0.94 0.93 0.9 1" specular="0.1"/>
    <material name="teal" rgba="0.05 0.58 0.62 1" specular="0.3"/>
    <material name="orange" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="mustard" rgba="0.95 0.74 0.22 1" specular="0.2"/>
    <material name="slate" rgba="0.3 0.39 0.5 1" specular="0.2"/>
    <material name="graphite" rgba="0.17 0.18 0.21 1" specular="0.2"/>
  </asset>

  <default>
    <geom solref="0.01 1"/>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="1.7 -2.3 1.8" xyaxes="0.87 0.49 0 -0.25 0.44 0.86" fovy="40"/>
    <camera name="follow" mode="targetbody" target="box1" pos="0.7 -1.2 1.4" xyaxes="0.92 0.38 0 -0.22 0.53 0.82" fovy="35"/>
    <geom name="floor" type="plane" size="0 0 0.5" material="floor"/>

    <body name="belt" pos="0 0 0.45">
      <geom name="belt" type="box" size="1 0.2 0.05" material="graphite"/>
      <geom name="belt_head" type="cylinder" pos="1 0 0" zaxis="0 1 0" size="0.05 0.2" material="graphite"/>
      <geom name="belt_tail" type="cylinder" pos="-1 0 0" zaxis="0 1 0" size="0.05 0.2" material="graphite"/>
    </body>
    <replicate count="2" offset="0 0.424 0">
      <geom class="trim" type="box" pos="0 -0.212 0.45" size="1.02 0.01 0.035" material="teal"/>
      <replicate count="3" offset="0.85 0 0">
        <geom class="trim" type="box" pos="-0.85 -0.212 0.21" size="0.02 0.009 0.21" material="plaster"/>
      </replicate>
    </replicate>
    <geom class="trim" type="cylinder" pos="-0.98 -0.29 0.45" zaxis="0 1 0" size="0.055 0.07" material="orange"/>

    <body name="bin" pos="1.32 0 0">
      <geom name="bin_bottom" type="box" pos="0 0 0.01" size="0.35 0.3 0.01" material="plaster"/>
      <geom name="bin_near" type="box" pos="-0.36 0 0.14" size="0.01 0.3 0.14" material="slate"/>
      <geom name="bin_far" type="box" pos="0.36 0 0.14" size="0.01 0.3 0.14" material="slate"/>
      <geom name="bin_left" type="box" pos="0 0.31 0.14" size="0.37 0.01 0.14" material="slate"/>
      <geom name="bin_right" type="box" pos="0 -0.31 0.14" size="0.37 0.01 0.14" material="slate"/>
      <site name="bin_zone" type="box" pos="0 0 0.17" size="0.349 0.299 0.15" rgba="0.3 0.9 0.5 0.1"/>
    </body>

    <body name="box1" pos="0.2 0 0.55">
      <freejoint name="box1_joint"/>
      <geom name="box1" type="box" size="0.07 0.06 0.05" mass="0.5" material="mustard"/>
      <geom class="trim" type="box" size="0.071 0.012 0.051" material="plaster"/>
    </body>
    <body name="box2" pos="-0.3 0.06 0.56" euler="0 0 15">
      <freejoint name="box2_joint"/>
      <geom name="box2" type="box" size="0.06 0.06 0.06" mass="0.4" material="orange"/>
      <geom class="trim" type="box" size="0.061 0.012 0.061" material="plaster"/>
    </body>
    <body name="box3" pos="-0.8 -0.06 0.54" euler="0 0 -10">
      <freejoint name="box3_joint"/>
      <geom name="box3" type="box" size="0.08 0.05 0.04" mass="0.3" material="teal"/>
      <geom class="trim" type="box" size="0.081 0.012 0.041" material="plaster"/>
    </body>
  </worldbody>
</mujoco>
