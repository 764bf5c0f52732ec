# A group learns to forage, after Matarić, "Reward Functions for Accelerated Learning", 1994.
# See docs/foraging.md.
model: foraging.roqme
robots: 4

state: &conditions [have_puck, at_home, near_intruder, night_time]
actions: [searching, homing, dispersing, resting]

# Any change of a condition is an event: it ends the behaviour, and another is chosen.
decision:
  starts: *conditions
  ends: *conditions
  lasts_while: {unloading: true}  # So that a delivery counts for the behaviour that led to it.
  interruptible: true  # The default learner may give up on an experiment that brings no event.

episode:
  ends: {night_time: false}  # A day and its night.

reward:
  grasped: {event: {have_puck: true}, scale: 1}
  delivered: {event: {have_puck: false}, while: {at_home: true}, scale: 3}
  dropped_away: {event: {have_puck: false}, while: {at_home: false}, scale: -1}
  # With much more, a team too large for its home learns to sit there all day and keep its places.
  woke_at_home: {event: {night_time: false}, while: {at_home: true}, scale: 4}
  woke_away: {event: {night_time: false}, while: {at_home: false}, scale: -4}
  homeward:
    progress: home_distance
    towards: lower
    during: homing
    while: [{have_puck: true}, {night_time: true}]
    scale: 4  # For each metre.
    patience: 4
    stalled: -0.5
    advice: true
  apart:
    progress: intruder_distance
    towards: higher
    during: dispersing
    while: {night_time: false}  # At night they are meant to gather.
    scale: 1.6
    patience: 3
    stalled: -0.5
    advice: true

discount: {per_second: 0.95}
sample_policy_every: 30
report: qos_rl_nodes.experiments.report.foraging:extras

options:
  reward:
    help: the reward scheme
    default: progress
    choices:
      monolithic:
        reward: {grasped: null, dropped_away: null, woke_at_home: null, woke_away: null,
                 homeward: null, apart: null}
        learner: {name: q_learning, learning_rate: 0.2, epsilon_start: 0.5, epsilon_episodes: 10}
      heterogeneous:
        reward: {homeward: null, apart: null}
      progress: {}
  sharing:
    help: whether robots learn from each other; with auto, only those of the default learner do
    default: auto
    choices:
      auto: {share: {learners: [default]}}
      "on": {share: true}
      "off": {share: null}
  avoiding:
    help: whether avoiding obstacles is a reflex or a fifth behaviour
    default: reflex
    choices:
      reflex: {}
      learned:
        state: &five [have_puck, at_home, near_intruder, night_time, near_obstacle]
        actions: [searching, homing, dispersing, resting, avoiding]
        decision: {starts: *five, ends: *five}
        contexts:
          near_obstacle: {topic: obstacle_ahead, type: std_msgs/msg/Bool, field: data, emit: change}
        reward:
          cleared: {event: {near_obstacle: false}, scale: 0.05}

# The rest is the same on every robot. A robot file adds the sensors and the gripper.
perception:
  surroundings:
    stage: qos_rl_nodes.tasks.foraging.surroundings:Surroundings
    home: {x: 0, y: 0}  # In the frame that the robots share.
    intruder_range: 1.1

contexts:
  home_distance: &home
    topic: home
    type: geometry_msgs/msg/PointStamped
    field: point
    reduce: norm
    dead_band: 0.05
    timeout: 1.0
  at_home: {<<: *home, below: 0.9, dead_band: 0.1}
  intruder_distance: &intruder {<<: *home, topic: intruder}
  near_intruder: {<<: *intruder, below: 0.8, dead_band: 0.15}

action: {topic: behavior, type: std_msgs/msg/String, message: {data: $action}}

behaviors:
  forager:
    stage: qos_rl_nodes.tasks.foraging.forager:Forager
