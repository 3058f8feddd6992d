<!-- An open yard, 6 m by 6 m inside its walls, with a 1 m square painted from the origin to (1, 1). -->
<mujoco model="yard">
  <compiler angle="degree"/>
  <option timestep="0.001" integrator="implicitfast"/>
  <statistic center="0 0 0.2" extent="5"/>
  <visual>
    <global offwidth="1920" offheight="1080" azimuth="120" elevation="-30"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <map znear="0.005" shadowclip="1"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.55 0.7 0.85" rgb2="0.96 0.97 0.98" width="32" height="192"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.80 0.82 0.84" rgb2="0.76 0.78 0.81" width="128" height="128"/>
    <material name="floor" texture="floor" texrepeat="1 1" texuniform="true" specular="0.05"/>
    <material name="plaster" rgba="0.94 0.93 0.9 1" specular="0.1"/>
    <material name="teal" rgba="0.05 0.58 0.62 1" specular="0.3"/>
    <material name="orange" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="mustard" rgba="0.95 0.74 0.22 1" specular="0.2"/>
    <material name="slate" rgba="0.3 0.39 0.5 1" specular="0.2"/>
  </asset>

  <default>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="-2.6 -6.2 5.6" xyaxes="0.92 -0.39 0 0.26 0.62 0.74" fovy="45"/>
    <geom name="floor" type="plane" size="3.1 3.1 0.5" material="floor"/>
    <geom name="wall_north" type="box" pos="0 3.05 0.25" size="3.1 0.05 0.25" material="slate"/>
    <geom name="wall_south" type="box" pos="0 -3.05 0.25" size="3.1 0.05 0.25" material="slate"/>
    <geom name="wall_east" type="box" pos="3.05 0 0.25" size="0.05 3 0.25" material="slate"/>
    <geom name="wall_west" type="box" pos="-3.05 0 0.25" size="0.05 3 0.25" material="slate"/>
    <replicate count="4" euler="0 0 90">
      <geom class="trim" type="box" pos="3.05 0.06 0.51" size="0.06 3.05 0.01" material="plaster"/>
    </replicate>
    <frame pos="0.5 0.5 0">
      <replicate count="4" euler="0 0 90">
        <geom class="trim" type="box" pos="0.5 0.015 0" size="0.015 0.5 0.001" material="teal"/>
      </replicate>
    </frame>

    <geom name="crate_large" type="box" pos="-2.4 2.4 0.3" euler="0 0 15" size="0.35 0.3 0.3" material="mustard"/>
    <geom name="crate_small" type="box" pos="-1.7 2.6 0.2" euler="0 0 -10" size="0.2 0.2 0.2" material="teal"/>
    <geom name="drum1" type="cylinder" pos="2.55 -2.5 0.3" size="0.22 0.3" material="orange"/>
    <geom name="drum2" type="cylinder" pos="2.6 -1.95 0.3" size="0.22 0.3" material="orange"/>
  </worldbody>
</mujoco>
