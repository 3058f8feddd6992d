<!-- Five links hang from a free pivot, joined by four spring-dampers. The dampers are too strong for an explicit
     step of 2 ms: with the integrator Euler or RK4 the run diverges, and with an implicit one it holds. -->
<mujoco model="chain">
  <compiler angle="degree"/>
  <option timestep="0.002" integrator="implicitfast">
    <!-- MuJoCo's Euler treats joint damping implicitly unless told not to. The other integrators ignore this flag. -->
    <flag eulerdamp="disable"/>
  </option>
  <statistic center="0 0 0.7" extent="2"/>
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
    <material name="mustard" rgba="0.95 0.74 0.22 1" specular="0.2"/>
    <material name="graphite" rgba="0.17 0.18 0.21 1" specular="0.2"/>
  </asset>

  <default>
    <default class="link">
      <joint axis="0 1 0" stiffness="5" damping="1"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.02" mass="0.2" contype="0" conaffinity="0"/>
    </default>
    <default class="pin">
      <geom type="cylinder" zaxis="0 1 0" size="0.028 0.026" mass="0" contype="0" conaffinity="0" group="1" material="graphite"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="0.8 -2.3 1.25" xyaxes="0.94 0.33 0 -0.07 0.2 0.98" fovy="42"/>
    <camera name="follow" mode="targetbody" target="link3" pos="0.4 -1.8 1" xyaxes="0.98 0.22 0 -0.03 0.16 0.99" fovy="42"/>
    <geom name="floor" type="plane" size="0 0 0.5" material="floor"/>
    <geom class="trim" type="cylinder" pos="0 0.25 0.015" size="0.22 0.015" material="graphite"/>
    <geom class="trim" type="box" pos="0 0.25 0.68" size="0.025 0.025 0.68" material="plaster"/>
    <geom class="trim" type="cylinder" fromto="0 0 1.3 0 0.25 1.3" size="0.014" material="graphite"/>

    <body name="link1" pos="0 0 1.3" childclass="link">
      <joint name="joint1" stiffness="0" damping="0"/>
      <geom name="link1" material="teal"/>
      <geom class="pin"/>
      <body name="link2" pos="0 0 -0.2">
        <joint name="joint2"/>
        <geom name="link2" material="mustard"/>
        <geom class="pin"/>
        <body name="link3" pos="0 0 -0.2">
          <joint name="joint3"/>
          <geom name="link3" material="teal"/>
          <geom class="pin"/>
          <body name="link4" pos="0 0 -0.2">
            <joint name="joint4"/>
            <geom name="link4" material="mustard"/>
            <geom class="pin"/>
            <body name="link5" pos="0 0 -0.2">
              <joint name="joint5"/>
              <geom name="link5" material="teal"/>
              <geom class="pin"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <keyframe>
    <key name="home" qpos="-0.3 -0.4 -0.4 -0.4 -0.4"/>
  </keyframe>
</mujoco>
