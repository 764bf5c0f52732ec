# A team of foragers: TurtleBot3s, each with a gripper, a break beam between its fingers and a light
# sensor. Robot N's drivers run in the namespace robot_N. For another base, include its file in
# place of the TurtleBot3's. Needs control_msgs. Not run on physical robots. See docs/foraging.md.
include: robots/turtlebot3.yaml

base:
  footprint: {radius: 0.2}  # Out to the tips of the open fingers.

perception:
  shared_poses:
    stage: qos_rl_nodes.tasks.shared_poses:SharedPoses
    # Where each robot stands as its odometry starts, in the shared frame. Odometry drifts: for long
    # runs, set `topic` to a localiser's Odometry, and `origins` to null if it is in one map.
    origins:
      robot_1: {x: 1.5, y: 0, yaw_degrees: 0}
      robot_2: {x: 0, y: 1.5, yaw_degrees: 90}
      robot_3: {x: -1.5, y: 0, yaw_degrees: 180}
      robot_4: {x: 0, y: -1.5, yaw_degrees: -90}
  surroundings:
    pose: shared_odom
    home: {x: 0, y: 0}

contexts:
  at_home: {below: 0.9}  # The radius of home.
  # Put in your joint's name, and a range around where it stops on a puck.
  have_puck:
    topic: joint_states
    type: sensor_msgs/msg/JointState
    field: position[name=finger]
    above: 0.01
    below: 0.03
    debounce: 0.5  # Longer than empty fingers take to pass through that range.
    timeout: 1.0
  puck_in_fingers: {topic: gripper/beam, type: std_msgs/msg/Bool, field: data, emit: change}
  night_time:
    topic: illuminance
    type: sensor_msgs/msg/Illuminance
    field: illuminance
    below: 50  # Lux.
    dead_band: 50
    debounce: 1.0  # A shadow is no nightfall.
    timeout: 3.0
  clearance: null
  clearance_front: null
  clearance_left: null
  clearance_rear: null
  clearance_right: null

behaviors:
  forager:
    gripper:
      action: gripper_controller/gripper_cmd
      type: control_msgs/action/ParallelGripperCommand
      succeeds_if: stalled
      messages:
        open: {command: {name: [finger], position: [0.04]}}
        close: {command: {name: [finger], position: [0.0]}}
    finger_seconds: 1.5  # To close or open, and for have_puck to follow.
