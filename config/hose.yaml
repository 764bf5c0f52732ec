# Linked robots carry a hose to their goals, and learn what not to do. See docs/hose.md.
model: hose.roqme
robots: 4
report: qos_rl_nodes.experiments.report.hose:extras

perception:
  lookout: {stage: "qos_rl_nodes.tasks.hose.lookout:Lookout"}

contexts:
  turn: &view {topic: hose/view, type: qos_rl_nodes/msg/HoseView}
  aim_x: {<<: *view, field: "aim[0]"}
  aim_y: {<<: *view, field: "aim[1]"}
  margin: {<<: *view, field: margin}
  stretch: {<<: *view, field: stretch}
  occupied: {<<: *view, field: occupied}
  crossing: {<<: *view, field: crossing}
  moved: &result {topic: hose/result, type: qos_rl_nodes/msg/HoseResult, field: moved}
  progress: {<<: *result, field: progress}
  episodes: {<<: *result, field: episodes, emit: change}
  left_grid: {<<: *result, field: left_grid, emit: change}
  stretched_behind: {<<: *result, field: stretched_behind, emit: change}
  stretched_ahead: {<<: *result, field: stretched_ahead, emit: change}
  collided: {<<: *result, field: collided, emit: change}
  crossed: {<<: *result, field: crossed, emit: change}

actions: [none, east, north_east, north, north_west, west, south_west, south, south_east]
action: {topic: hose/move, type: std_msgs/msg/String, message: {data: $action}}
decision: {starts: turn, ends: turn, executed: moved}
episode: {counted_by: episodes}
share: {backlog: 50}

# The goal module. No move earns the baseline, so each is tried once in each state.
state: [aim_x, aim_y]
reward:
  progress: {metric: progress, baseline: 1.5}
discount: 0
learner: {name: q_learning, learning_rate: 1, epsilon_start: 0, epsilon_end: 0}

# Each module sees one thing about the cell that a move leads to.
vetoes:
  retry_after: 1000
  fallback: none
  modules:
    edge: {penalty: off_grid, after: margin, worse: lower}
    length: {penalty: [pulled_behind, pulled_ahead], after: stretch, worse: higher}
    obstacle: {penalty: collision, after: occupied}
    loop: {penalty: tangle, after: crossing}

options:
  grid: {help: cells along a side, default: 21, sets: simulator.grid}
  segment:
    help: the longest that a segment may be
    default: 5
    sets: simulator.segment
    warn_if_changed: [simulator.segment, perception.referee.segment]
  rules:
    help: the paper's rules let the hose cross itself
    default: strict
    choices: {strict: {}, paper: {}}
    sets: simulator.rules
    warn_if_changed: simulator.rules
  cases: {help: starts and goals to play in place of random ones, file: true, sets: simulator.cases}
  versus: {help: a run whose curve the report draws beside this one's, file: true}
  method:
    help: how to learn; paper is its veto system, and plain is Q-learning without vetoes
    default: default
    choices:
      default: {}
      paper:
        contexts: &paper_contexts
          aim_x: null
          aim_y: null
          stretch: null
          progress: null
          goal_x: {<<: *view, field: "goal[0]"}
          goal_y: {<<: *view, field: "goal[1]"}
          cell: {<<: *view, field: cell}
          behind: {<<: *view, field: behind}
          ahead: {<<: *view, field: ahead}
          at_goal: {<<: *result, field: at_goal}
        state: [goal_x, goal_y]
        reward: {progress: null, goal: {metric: at_goal}}
        discount: 0.9
        learner: &paper_learner
          {learning_rate: 0.5, epsilon_start: 1, epsilon_end: 0.1, epsilon_episodes: 1000}
        share: null
        # These go by the situation before the move, so each move is learned by itself.
        vetoes:
          retry_after: never
          modules:
            edge: {after: null, worse: null, sees: margin}
            length: null
            length_behind: {penalty: pulled_behind, sees: behind}
            length_ahead: {penalty: pulled_ahead, sees: ahead}
      plain:
        contexts: *paper_contexts
        state: [cell, goal_x, goal_y, behind, ahead, occupied, crossing]
        reward:
          progress: null
          goal: {metric: at_goal}
          harm: {event: &harm [off_grid, pulled_behind, pulled_ahead, collision, tangle], scale: -1}
        episode: {terminates: *harm}
        discount: 0.9
        learner: *paper_learner
        share: null
        vetoes: null
