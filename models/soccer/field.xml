<!-- A walled field of 3 m by 1.5 m with goals 0.5 m wide, a golf ball, and five robots a side in their kick-off places.
     Yellow defends -x. Robot 5 is the keeper: it faces along its goal line, and runs on a rail. -->
<mujoco model="soccer">
  <option timestep="0.003" integrator="implicitfast"/>
  <statistic center="0 0 0" extent="3"/>
  <visual><headlight ambient="0.45 0.45 0.45" diffuse="0.3 0.3 0.3" specular="0 0 0"/></visual>
  <asset>
    <material name="yellow" rgba="0.98 0.8 0.1 1"/>
    <material name="blue" rgba="0.15 0.4 0.95 1"/>
  </asset>

  <default>
    <geom solref="0.012 1"/>
    <default class="wall"><geom type="box" contype="2" conaffinity="2" condim="1" rgba="0.94 0.94 0.92 1"/></default>
    <default class="line"><geom type="box" contype="0" conaffinity="0" rgba="1 1 1 1"/></default>
    <!-- Wheels and casters meet only the floor. Hulls meet walls, the ball and each other, with no friction. -->
    <default class="hull">
      <geom type="box" size="0.065 0.05 0.02" pos="0 0 -0.003" mass="0.8" contype="2" conaffinity="3" condim="1" priority="1" rgba="0.15 0.16 0.19 1"/>
    </default>
    <default class="caster"><geom size="0.01" mass="0" conaffinity="0" condim="1" priority="1" solref="0.05 1"/></default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.0003"/>
      <geom type="ellipsoid" size="0.03 0.008 0.03" mass="0.03" conaffinity="0" rgba="0.05 0.05 0.05 1"/>
    </default>
    <default class="top"><geom size="0.025" pos="0 0 0.03" mass="0" contype="0" conaffinity="0"/></default>
    <default class="marker"><geom size="0.01" pos="0 -0.04 0.02" mass="0" contype="0" conaffinity="0" rgba="0.2 0.9 0.3 1"/></default>
  </default>

  <worldbody>
    <light type="directional" pos="0 -1 4" dir="0.1 0.3 -1" diffuse="0.4 0.4 0.4"/>
    <camera name="overview" pos="0 -1.9 2.6" xyaxes="1 0 0 0 0.8 0.6" fovy="48"/>
    <geom name="floor" type="plane" size="2.2 1.4 0.1" rgba="0.13 0.45 0.25 1"/>
    <geom class="line" size="0.005 0.75 0.0005"/>
    <replicate count="2" euler="0 0 180">
      <geom class="wall" pos="0 0.8 0.05" size="1.6 0.05 0.05"/>
      <geom class="wall" pos="1.6 0.55 0.05" size="0.1 0.3 0.05"/>
      <geom class="wall" pos="1.6 -0.55 0.05" size="0.1 0.3 0.05"/>
      <geom class="wall" pos="1.7 0 0.05" size="0.05 0.3 0.05"/>
      <geom class="line" pos="1.5 0 0" size="0.005 0.25 0.0005"/>
      <!-- Wedges, so that the ball does not die in a corner. -->
      <geom class="wall" pos="1.5 0.75 0.05" euler="0 0 45" size="0.05 0.05 0.05"/>
      <geom class="wall" pos="1.5 -0.75 0.05" euler="0 0 45" size="0.05 0.05 0.05"/>
    </replicate>

    <body name="ball" pos="0 0 0.021">
      <!-- The damping is its rolling resistance. -->
      <joint name="ball" type="free" damping="0.00001"/>
      <geom name="ball" size="0.021" mass="0.046" contype="3" conaffinity="2" solref="0.02 0.3" rgba="1 0.45 0.1 1"/>
    </body>

    <body name="yellow1" pos="-0.35 0 0.03" euler="0 0 0">
      <freejoint name="yellow1"/>
      <geom class="hull"/><geom class="top" material="yellow"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="yellow1_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="yellow1_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="yellow2" pos="-0.6 0.4 0.03" euler="0 0 0">
      <freejoint name="yellow2"/>
      <geom class="hull"/><geom class="top" material="yellow"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="yellow2_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="yellow2_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="yellow3" pos="-0.6 -0.4 0.03" euler="0 0 0">
      <freejoint name="yellow3"/>
      <geom class="hull"/><geom class="top" material="yellow"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="yellow3_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="yellow3_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="yellow4" pos="-1 0.2 0.03" euler="0 0 0">
      <freejoint name="yellow4"/>
      <geom class="hull"/><geom class="top" material="yellow"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="yellow4_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="yellow4_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="yellow5" pos="-1.4 0 0.03" euler="0 0 90">
      <joint name="yellow5" type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/>
      <geom class="hull"/><geom class="top" material="yellow"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="yellow5_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="yellow5_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="blue1" pos="0.35 0 0.03" euler="0 0 180">
      <freejoint name="blue1"/>
      <geom class="hull"/><geom class="top" material="blue"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="blue1_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="blue1_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="blue2" pos="0.6 -0.4 0.03" euler="0 0 180">
      <freejoint name="blue2"/>
      <geom class="hull"/><geom class="top" material="blue"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="blue2_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="blue2_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="blue3" pos="0.6 0.4 0.03" euler="0 0 180">
      <freejoint name="blue3"/>
      <geom class="hull"/><geom class="top" material="blue"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="blue3_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="blue3_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="blue4" pos="1 -0.2 0.03" euler="0 0 180">
      <freejoint name="blue4"/>
      <geom class="hull"/><geom class="top" material="blue"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="blue4_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="blue4_right" class="wheel"/><geom class="wheel"/></body>
    </body>
    <body name="blue5" pos="1.4 0 0.03" euler="0 0 270">
      <joint name="blue5" type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/>
      <geom class="hull"/><geom class="top" material="blue"/><geom class="marker"/>
      <geom class="caster" pos="0.05 0 -0.02"/><geom class="caster" pos="-0.05 0 -0.02"/>
      <body pos="0 0.055 0"><joint name="blue5_left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.055 0"><joint name="blue5_right" class="wheel"/><geom class="wheel"/></body>
    </body>
  </worldbody>
</mujoco>
