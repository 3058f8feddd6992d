<!-- A furnished room, 8 m by 6 m inside, with 1.8 m clear around the origin. Two walls are low, to see in. -->
<mujoco model="room">
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"/>
  <statistic center="0 0 0.5" extent="6"/>
  <visual>
    <global offwidth="1920" offheight="1080" azimuth="120" elevation="-30"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <map znear="0.005" shadowclip="1"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.55 0.7 0.85" rgb2="0.96 0.97 0.98" width="32" height="192"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.8 0.69 0.55" rgb2="0.77 0.65 0.51" width="128" height="128"/>
    <material name="floor" texture="floor" texrepeat="2 2" texuniform="true" specular="0.05"/>
    <material name="plaster" rgba="0.94 0.93 0.9 1" specular="0.1"/>
    <material name="teal" rgba="0.05 0.58 0.62 1" specular="0.3"/>
    <material name="orange" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="mustard" rgba="0.95 0.74 0.22 1" specular="0.2"/>
    <material name="slate" rgba="0.3 0.39 0.5 1" specular="0.2"/>
    <material name="graphite" rgba="0.17 0.18 0.21 1" specular="0.2"/>
    <material name="wall" rgba="0.94 0.93 0.9 1" specular="0.1" emission="0.15"/>
    <material name="wood" rgba="0.55 0.36 0.22 1" specular="0.2"/>
    <material name="leaf" rgba="0.27 0.53 0.3 1" specular="0.1"/>
    <material name="rug" rgba="0.78 0.83 0.84 1" specular="0"/>
    <material name="pane" rgba="0.68 0.84 0.96 1" emission="0.4"/>
  </asset>

  <default>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="-4.2 -7.2 7.4" xyaxes="0.86 -0.51 0 0.35 0.6 0.72" fovy="44"/>
    <geom name="floor" type="plane" size="4.1 3.1 0.5" material="floor"/>
    <geom class="trim" type="cylinder" size="1.3 0.001" material="slate"/>
    <geom class="trim" type="cylinder" size="1.2 0.002" material="rug"/>

    <geom name="wall_north" type="box" pos="0 3.05 1" size="4.1 0.05 1" material="wall"/>
    <geom name="wall_east" type="box" pos="4.05 0 1" size="0.05 3 1" material="wall"/>
    <geom name="wall_south" type="box" pos="0 -3.05 0.4" size="4.1 0.05 0.4" material="wall"/>
    <geom name="wall_west" type="box" pos="-4.05 0 0.4" size="0.05 3 0.4" material="wall"/>
    <geom class="trim" type="box" pos="2.2 3 1.35" size="0.8 0.01 0.4" material="pane"/>
    <geom class="trim" type="box" pos="-2.2 3 1.4" size="0.45 0.015 0.3" material="mustard"/>
    <geom class="trim" type="box" pos="4 -1.9 0.92" size="0.015 0.42 0.92" material="teal"/>

    <geom name="post" type="cylinder" pos="0 2 0.8" size="0.1 0.8" material="orange"/>
    <geom name="pillar" type="box" pos="1.2 -2.8 0.6" size="0.2 0.2 0.6" material="plaster"/>

    <frame pos="-2.2 2.5 0">
      <geom name="sofa_seat" type="box" pos="0 0 0.16" size="0.9 0.42 0.16" material="slate"/>
      <geom name="sofa_back" type="box" pos="0 0.34 0.55" size="0.9 0.1 0.27" material="slate"/>
      <geom name="sofa_arm_l" type="box" pos="-1 0 0.3" size="0.1 0.44 0.3" material="slate"/>
      <geom name="sofa_arm_r" type="box" pos="1 0 0.3" size="0.1 0.44 0.3" material="slate"/>
      <geom class="trim" type="box" pos="0 -0.09 0.38" size="0.89 0.34 0.06" material="rug"/>
      <geom class="trim" type="ellipsoid" pos="-0.6 0.14 0.6" euler="-0.3 0 0" size="0.22 0.08 0.19" material="orange"/>
    </frame>
    <geom name="pouf" type="cylinder" pos="-2.6 1.1 0.18" size="0.32 0.18" material="mustard"/>

    <frame pos="2.4 1.8 0" euler="0 0 -0.2">
      <geom name="table_top" type="box" pos="0 0 0.72" size="0.75 0.45 0.025" material="wood"/>
      <geom name="table_leg1" type="capsule" fromto="0.66 0.36 0 0.66 0.36 0.7" size="0.03" material="graphite"/>
      <geom name="table_leg2" type="capsule" fromto="-0.66 0.36 0 -0.66 0.36 0.7" size="0.03" material="graphite"/>
      <geom name="table_leg3" type="capsule" fromto="-0.66 -0.36 0 -0.66 -0.36 0.7" size="0.03" material="graphite"/>
      <geom name="table_leg4" type="capsule" fromto="0.66 -0.36 0 0.66 -0.36 0.7" size="0.03" material="graphite"/>
      <geom name="stool" type="cylinder" pos="0.1 -0.7 0.22" size="0.18 0.22" material="teal"/>
      <geom class="trim" type="cylinder" pos="0.2 0.1 0.85" size="0.06 0.11" material="plaster"/>
    </frame>

    <frame pos="3.8 -0.1 0">
      <geom name="shelf_base" type="box" pos="0 0 0.25" size="0.2 0.8 0.25" material="wood"/>
      <geom name="shelf_side_l" type="box" pos="0 0.82 0.8" size="0.2 0.02 0.8" material="wood"/>
      <geom name="shelf_side_r" type="box" pos="0 -0.82 0.8" size="0.2 0.02 0.8" material="wood"/>
      <geom name="shelf_middle" type="box" pos="0 0 1.04" size="0.2 0.8 0.02" material="wood"/>
      <geom name="shelf_top" type="box" pos="0 0 1.58" size="0.2 0.8 0.02" material="wood"/>
      <geom class="trim" type="box" pos="0 0.5 0.66" size="0.13 0.25 0.16" material="teal"/>
      <geom class="trim" type="box" pos="0 -0.35 0.62" size="0.14 0.18 0.12" material="mustard"/>
      <geom class="trim" type="box" pos="0 -0.45 1.21" size="0.13 0.3 0.15" material="orange"/>
    </frame>

    <geom name="sideboard" type="box" pos="-3.75 -0.9 0.33" size="0.25 0.8 0.33" material="wood"/>
    <geom name="crate_large" type="box" pos="2.6 -2.3 0.3" euler="0 0 0.5" size="0.35 0.3 0.3" material="mustard"/>
    <geom name="crate_small" type="box" pos="-1.5 -2.2 0.25" euler="0 0 -0.6" size="0.25 0.25 0.25" material="teal"/>
    <geom name="plant_pot" type="cylinder" pos="0.7 2.65 0.2" size="0.2 0.2" material="graphite"/>
    <geom class="trim" type="ellipsoid" pos="0.7 2.65 0.85" size="0.3 0.3 0.52" material="leaf"/>
  </worldbody>
</mujoco>
