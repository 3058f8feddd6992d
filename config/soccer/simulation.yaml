# What `fibril_sim soccer` runs. A wheel at full speed covers 0.75 m/s.
model: ../../models/soccer/field.xml

actuators:
  yellow1_left: {joint: yellow1_left, driver: &wheel {type: servo, mode: velocity, kp: 0.08, max_effort: 0.08}}
  yellow1_right: {joint: yellow1_right, driver: *wheel}
  yellow2_left: {joint: yellow2_left, driver: *wheel}
  yellow2_right: {joint: yellow2_right, driver: *wheel}
  yellow3_left: {joint: yellow3_left, driver: *wheel}
  yellow3_right: {joint: yellow3_right, driver: *wheel}
  yellow4_left: {joint: yellow4_left, driver: *wheel}
  yellow4_right: {joint: yellow4_right, driver: *wheel}
  yellow5_left: {joint: yellow5_left, driver: *wheel}
  yellow5_right: {joint: yellow5_right, driver: *wheel}
  blue1_left: {joint: blue1_left, driver: *wheel}
  blue1_right: {joint: blue1_right, driver: *wheel}
  blue2_left: {joint: blue2_left, driver: *wheel}
  blue2_right: {joint: blue2_right, driver: *wheel}
  blue3_left: {joint: blue3_left, driver: *wheel}
  blue3_right: {joint: blue3_right, driver: *wheel}
  blue4_left: {joint: blue4_left, driver: *wheel}
  blue4_right: {joint: blue4_right, driver: *wheel}
  blue5_left: {joint: blue5_left, driver: *wheel}
  blue5_right: {joint: blue5_right, driver: *wheel}

devices:
  vision: {type: soccer_vision, delay: 0.033, wobble: 1, ball_jump: 0.005}

controllers:
  yellow1: {type: wheel_pair, left: yellow1_left, right: yellow1_right, max_speed: 25}
  yellow2: {type: wheel_pair, left: yellow2_left, right: yellow2_right, max_speed: 25}
  yellow3: {type: wheel_pair, left: yellow3_left, right: yellow3_right, max_speed: 25}
  yellow4: {type: wheel_pair, left: yellow4_left, right: yellow4_right, max_speed: 25}
  yellow5: {type: wheel_pair, left: yellow5_left, right: yellow5_right, max_speed: 25, coupled: true}
  blue1: {type: wheel_pair, left: blue1_left, right: blue1_right, max_speed: 25}
  blue2: {type: wheel_pair, left: blue2_left, right: blue2_right, max_speed: 25}
  blue3: {type: wheel_pair, left: blue3_left, right: blue3_right, max_speed: 25}
  blue4: {type: wheel_pair, left: blue4_left, right: blue4_right, max_speed: 25}
  blue5: {type: wheel_pair, left: blue5_left, right: blue5_right, max_speed: 25, coupled: true}

domains:
  match: {type: soccer_match}
