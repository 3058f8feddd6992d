<!-- A small two-wheeled courier with a tipping tray, 2.5 m from the wall at which it delivers. -->
<mujoco model="courier">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.3 0.3 0.3"/>
  </visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.55 0.7 0.85" rgb2="0.96 0.97 0.98" width="32" height="192"/>
  </asset>
  <default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.002"/>
      <geom type="ellipsoid" size="0.06 0.02 0.06" mass="0.2" rgba="0.17 0.18 0.21 1"/>
    </default>
    <default class="caster">
      <geom type="sphere" size="0.02" mass="0.02" condim="1" priority="1" rgba="0.17 0.18 0.21 1"/>
    </default>
  </default>
  <worldbody>
    <light type="directional" pos="-1 -2 4" dir="0.3 0.4 -1"/>
    <geom name="floor" type="plane" pos="1 0 0" size="2 1.5 0.5" rgba="0.8 0.69 0.55 1"/>
    <geom name="wall" type="box" pos="2.55 0 0.25" size="0.05 1.5 0.25" rgba="0.94 0.93 0.9 1"/>
    <body name="courier" pos="0 0 0.06">
      <freejoint name="courier"/>
      <geom name="chassis" type="box" size="0.15 0.1 0.025" mass="3" rgba="0.05 0.58 0.62 1"/>
      <geom class="caster" pos="0.12 0 -0.039"/>
      <geom class="caster" pos="-0.12 0 -0.039"/>
      <site name="laser" pos="0.16 0 0" size="0.005"/>
      <body name="wheel_l" pos="0 0.13 0" childclass="wheel">
        <joint name="wheel_l"/>
        <geom/>
      </body>
      <body name="wheel_r" pos="0 -0.13 0" childclass="wheel">
        <joint name="wheel_r"/>
        <geom/>
      </body>
      <body name="tray" pos="0.1 0 0.04">
        <joint name="tray" axis="0 1 0" range="-0.1 1" damping="0.05" armature="0.002"/>
        <geom type="box" pos="-0.1 0 0" size="0.1 0.09 0.005" mass="0.1" rgba="1 0.5 0.12 1"/>
      </body>
    </body>
  </worldbody>
</mujoco>
