<!-- A one-joint transfer arm. It swings over the top from the pad (arm_joint = 1.5 rad) to the tray (-1.5 rad),
     and a belt keeps its suction cup pointing down. Beside it a motor spins a turntable in a lidar's view. -->
<mujoco model="arm">
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"/>
  <statistic center="0 0 0.3" extent="1.6"/>
  <visual>
    <global offwidth="1920" offheight="1080" azimuth="120" elevation="-30"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <map znear="0.005" shadowclip="1"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.55 0.7 0.85" rgb2="0.96 0.97 0.98" width="32" height="192"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.80 0.82 0.84" rgb2="0.76 0.78 0.81" width="128" height="128"/>
    <material name="floor" texture="floor" texrepeat="4 4" texuniform="true" specular="0.05"/>
    <material name="plaster" rgba="0.94 0.93 0.9 1" specular="0.1"/>
    <material name="teal" rgba="0.05 0.58 0.62 1" specular="0.3"/>
    <material name="orange" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="mustard" rgba="0.95 0.74 0.22 1" specular="0.2"/>
    <material name="slate" rgba="0.3 0.39 0.5 1" specular="0.2"/>
    <material name="graphite" rgba="0.17 0.18 0.21 1" specular="0.2"/>
  </asset>

  <default>
    <geom solref="0.008 1"/>
    <site size="0.005" group="4"/>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" group="1"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" pos="-2 -3 7" dir="0.3 0.4 -1" diffuse="0.45 0.44 0.41" specular="0.15 0.15 0.15"/>
    <camera name="overview" pos="0.65 -1.45 1" xyaxes="0.92 0.4 0 -0.16 0.37 0.92" fovy="40"/>
    <camera name="follow" mode="targetbody" target="payload" pos="0.3 -1 0.75" xyaxes="0.96 0.29 0 -0.11 0.38 0.92" fovy="35"/>
    <geom name="floor" type="plane" size="0 0 0.5" material="floor"/>
    <geom name="guard_back" type="box" pos="0 0.7 0.12" size="0.81 0.01 0.12" material="slate"/>
    <geom name="guard_left" type="box" pos="-0.8 0.2 0.12" size="0.01 0.49 0.12" material="slate"/>
    <geom name="guard_right" type="box" pos="0.8 0.2 0.12" size="0.01 0.49 0.12" material="slate"/>

    <body name="arm_base" pos="0 0.13 0">
      <geom name="arm_foot" type="cylinder" pos="0 0 0.012" size="0.11 0.012" material="graphite"/>
      <geom name="arm_column" type="box" pos="0 0 0.17" size="0.04 0.035 0.15" material="plaster"/>
      <geom class="trim" type="cylinder" pos="0 0.015 0.32" zaxis="0 1 0" size="0.058 0.055" material="graphite"/>
      <!-- arm_joint is 0 upright and positive towards the pad. Its armature and damping are the gearbox's. -->
      <body name="arm" pos="0 -0.06 0.32">
        <joint name="arm_joint" axis="0 1 0" range="-1.7 1.7" armature="0.08" damping="2"/>
        <geom name="arm_link" type="box" pos="0 0 0.2" size="0.026 0.013 0.2" mass="0.3" material="teal"/>
        <geom class="trim" type="cylinder" zaxis="0 1 0" size="0.05 0.018" material="teal"/>
        <geom class="trim" type="cylinder" zaxis="0 1 0" size="0.025 0.022" material="orange"/>
        <geom class="trim" type="cylinder" pos="0 0 0.4" zaxis="0 1 0" size="0.034 0.016" material="teal"/>
        <body name="cup" pos="0 -0.07 0.4">
          <joint name="wrist_joint" axis="0 1 0" armature="0.01" damping="0.01"/>
          <geom class="trim" type="cylinder" fromto="0 -0.02 0 0 0.06 0" size="0.018" mass="0.08" material="plaster"/>
          <geom class="trim" type="cylinder" fromto="0 0 0 0 0 -0.07" size="0.009" material="graphite"/>
          <geom class="trim" type="cylinder" pos="0 0 -0.072" size="0.016 0.006" material="orange"/>
          <geom name="cup" type="cylinder" pos="0 0 -0.083" size="0.024 0.005" mass="0.04" material="orange"/>
          <site name="cup" pos="0 0 -0.088"/>
        </body>
      </body>
    </body>

    <body name="pad" pos="0.399 0 0">
      <geom name="pad_stand" type="cylinder" pos="0 0 0.09" size="0.04 0.09" material="plaster"/>
      <geom name="pad" type="box" pos="0 0 0.19" size="0.07 0.07 0.01" material="graphite"/>
      <site name="pad" type="box" pos="0 0 0.2" size="0.07 0.07 0.005"/>
    </body>

    <body name="tray" pos="-0.399 0 0">
      <geom name="tray_stand" type="cylinder" pos="0 0 0.09" size="0.04 0.09" material="plaster"/>
      <geom name="tray" type="box" pos="0 0 0.19" size="0.09 0.055 0.01" material="teal"/>
      <geom name="tray_rim_outer" type="box" pos="-0.085 0 0.21" size="0.005 0.055 0.01" material="teal"/>
      <geom name="tray_rim_inner" type="box" pos="0.085 0 0.21" size="0.005 0.055 0.01" material="teal"/>
      <site name="goal_zone" type="box" pos="0 0 0.245" size="0.08 0.055 0.045" group="0" rgba="0.3 0.9 0.5 0.2"/>
    </body>

    <body name="payload" pos="0.399 0 0.23">
      <freejoint name="payload_joint"/>
      <geom name="payload" type="box" size="0.03 0.03 0.03" mass="0.25" material="mustard"/>
    </body>

    <geom class="trim" type="cylinder" pos="0.28 0.45 0.035" size="0.03 0.035" material="orange"/>
    <geom class="trim" type="box" pos="0.17 0.45 0.016" size="0.15 0.035 0.016" material="graphite"/>
    <body name="turntable" pos="0.08 0.45 0.04">
      <joint name="belt_joint" axis="0 0 1" armature="0.002" damping="0.05"/>
      <geom class="trim" type="cylinder" size="0.13 0.008" mass="0.5" material="plaster"/>
      <geom class="trim" type="cylinder" pos="0.09 0 0.058" size="0.022 0.05" material="orange"/>
      <geom class="trim" type="cylinder" pos="-0.09 0 0.058" size="0.022 0.05" material="teal"/>
    </body>

    <!-- The lidar faces the arm, with a gap in its housing at the scan plane. -->
    <geom class="trim" type="cylinder" pos="0 -0.3 0.039" size="0.032 0.039" material="orange"/>
    <geom class="trim" type="cylinder" pos="0 -0.3 0.094" size="0.032 0.012" material="graphite"/>
    <site name="lrf" pos="0 -0.3 0.08" xyaxes="0 1 0 -1 0 0"/>
  </worldbody>

  <contact>
    <exclude body1="arm_base" body2="arm"/>
  </contact>

  <equality>
    <joint name="wrist_belt" joint1="wrist_joint" joint2="arm_joint" polycoef="0 -1 0 0 0" solref="0.004 1"/>
  </equality>

  <actuator>
    <motor name="belt_motor" joint="belt_joint" gear="0.2" ctrlrange="-1 1"/>
  </actuator>

  <sensor>
    <touch name="pad_touch" site="pad"/>
  </sensor>

  <keyframe>
    <key name="home" qpos="0.3 -0.3 0.399 0 0.23 1 0 0 0 0"/>
  </keyframe>
</mujoco>
