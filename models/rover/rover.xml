<!-- A differential-drive rover: wheel radius 0.05 m, wheel separation 0.3 m, 4 kg. It needs a world with a floor. -->
<mujoco model="rover">
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"/>

  <asset>
    <material name="rover_paint" rgba="0.05 0.58 0.62 1" specular="0.5" shininess="0.6"/>
    <material name="rover_shell" rgba="0.94 0.94 0.92 1" specular="0.3"/>
    <material name="rover_accent" rgba="1 0.5 0.12 1" specular="0.3"/>
    <material name="rover_rubber" rgba="0.12 0.13 0.15 1" specular="0.1"/>
    <material name="rover_glass" rgba="0.1 0.25 0.5 1" specular="1" shininess="0.9"/>
  </asset>

  <default>
    <default class="rover">
      <!-- With conaffinity 0 the rover's parts meet the world but not each other. -->
      <geom contype="1" conaffinity="0" mass="0" solref="0.01 1"/>
      <!-- The armature is a gear motor's rotor, as the wheel feels it. -->
      <joint axis="0 1 0" armature="0.003" damping="0.0005"/>
      <site size="0.005" group="4"/>
      <default class="rover_trim">
        <geom contype="0" conaffinity="0" group="1"/>
      </default>
      <default class="rover_tyre">
        <!-- An ellipsoid touches at one point, so the wheel separation is exact and a turn does not scrub. -->
        <geom type="ellipsoid" size="0.05 0.016 0.05" mass="0.15" material="rover_rubber"/>
      </default>
      <default class="rover_caster">
        <!-- Frictionless, and softer than the tyres so that those carry the weight. -->
        <geom type="sphere" size="0.02" condim="1" priority="1" solref="0.04 1" material="rover_shell"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" pos="0 0 0.05" childclass="rover">
      <freejoint name="base_joint"/>
      <inertial pos="0 0 0.01" mass="3.7" diaginertia="0.025 0.04 0.055"/>
      <camera name="follow" mode="track" pos="-0.75 -0.75 0.6" xyaxes="1 -1 0 0.35 0.35 1"/>

      <geom name="chassis" type="box" pos="0 0 0.02" size="0.17 0.128 0.04" conaffinity="1" material="rover_paint"/>
      <geom name="bumper" type="capsule" fromto="0.185 -0.15 0 0.185 0.15 0" size="0.02" material="rover_accent"/>
      <geom name="caster_front" class="rover_caster" pos="0.14 0 -0.03"/>
      <geom name="caster_rear" class="rover_caster" pos="-0.14 0 -0.03"/>

      <geom class="rover_trim" type="box" pos="-0.01 0 0.066" size="0.15 0.115 0.006" material="rover_shell"/>
      <geom class="rover_trim" type="box" pos="-0.085 0 0.083" size="0.055 0.08 0.011" material="rover_rubber"/>
      <geom class="rover_trim" type="box" pos="0.172 0 0.04" size="0.005 0.06 0.013" material="rover_rubber"/>
      <geom class="rover_trim" type="sphere" pos="0.172 0 0.04" size="0.011" material="rover_glass"/>
      <!-- Two lidars in a stack, with a gap at each scan plane so that no beam meets the rover itself. -->
      <geom class="rover_trim" type="cylinder" pos="0 0 0.094" size="0.036 0.024" material="rover_accent"/>
      <geom class="rover_trim" type="cylinder" pos="0 0 0.16" size="0.036 0.038" material="rover_rubber"/>
      <geom class="rover_trim" type="cylinder" pos="0 0 0.206" size="0.04 0.008" material="rover_shell"/>

      <site name="imu"/>
      <site name="lrf" pos="0 0 0.12"/>
      <!-- Two rovers scan through each other's gap. From this lower mount, within 90° of ahead, they see each other. -->
      <site name="lrf_nose" pos="0.19 0 0.035"/>
      <site name="lidar_top" pos="0 0 0.25"/>
      <site name="camera" pos="0.185 0 0.04"/>

      <body name="wheel_l" pos="0 0.15 0">
        <joint name="wheel_l"/>
        <geom name="tyre_l" class="rover_tyre"/>
        <geom class="rover_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="rover_rubber"/>
        <geom class="rover_trim" type="box" size="0.036 0.018 0.008" material="rover_accent"/>
      </body>
      <body name="wheel_r" pos="0 -0.15 0">
        <joint name="wheel_r"/>
        <geom name="tyre_r" class="rover_tyre"/>
        <geom class="rover_trim" type="cylinder" zaxis="0 1 0" size="0.0495 0.015" material="rover_rubber"/>
        <geom class="rover_trim" type="box" size="0.036 0.018 0.008" material="rover_accent"/>
      </body>
    </body>
  </worldbody>
</mujoco>
