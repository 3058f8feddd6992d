<!-- A course for tracked robots, with 2 m clear around the origin. Straight ahead: a 0.08 m step, six stairs of
     0.08 m by 0.16 m, a landing and a 15° ramp down. To the left: a 30° slope up to a deck. -->
<mujoco model="course">
  <compiler angle="degree"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>
  <statistic center="3.5 1 0.3" extent="7"/>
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
    <material name="slate" rgba="0.3 0.39 0.5 1" specular="0.2"/>
  </asset>

  <default>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="-1.4 -5.2 3.9" xyaxes="0.78 -0.62 0 0.29 0.37 0.88" fovy="42"/>
    <geom name="floor" type="plane" size="0 0 0.5" material="floor"/>
    <geom class="trim" type="cylinder" size="0.7 0.001" material="slate"/>
    <geom class="trim" type="cylinder" size="0.64 0.002" material="plaster"/>

    <geom name="step" type="box" pos="2.6 0 0.04" size="0.6 0.7 0.04" material="orange"/>

    <geom name="stair1" type="box" pos="5.5 0 0.04" size="1 0.7 0.04" material="plaster"/>
    <geom name="stair2" type="box" pos="5.58 0 0.12" size="0.92 0.7 0.04" material="teal"/>
    <geom name="stair3" type="box" pos="5.66 0 0.2" size="0.84 0.7 0.04" material="plaster"/>
    <geom name="stair4" type="box" pos="5.74 0 0.28" size="0.76 0.7 0.04" material="teal"/>
    <geom name="stair5" type="box" pos="5.82 0 0.36" size="0.68 0.7 0.04" material="plaster"/>
    <geom name="landing" type="box" pos="5.9 0 0.44" size="0.6 0.7 0.04" material="teal"/>
    <geom name="ramp" type="box" pos="7.3573 0 -0.0001" euler="0 15 0" size="0.9523 0.699 0.2418" material="slate"/>

    <geom name="slope" type="box" pos="3.3338 3 0.1038" euler="0 -30 0" size="1.025 0.699 0.443" material="slate"/>
    <geom name="deck" type="box" pos="4.7 3 0.5" size="0.7 0.7 0.5" material="teal"/>

    <geom name="post_left" type="cylinder" pos="9.5 1 0.4" size="0.06 0.4" material="orange"/>
    <geom name="post_right" type="cylinder" pos="9.5 -1 0.4" size="0.06 0.4" material="orange"/>
    <geom class="trim" type="box" pos="9.5 0 0" size="0.04 1 0.001" material="orange"/>
  </worldbody>
</mujoco>
