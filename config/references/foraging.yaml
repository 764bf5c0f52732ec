# Written by `python -m qos_rl_nodes.sim.foraging.search --robots 4 --after second.yaml --rounds 12`.
# The share of the objective that each behaviour loses against the best, and its standard
# error. `when` lists the conditions that are true. See docs/foraging.md.
robots: 4
pass: 3
conditions:
  - when: []
    loses: {dispersing: 0.864, homing: 0.631, resting: 0.903, searching: 0.000}
    error: {dispersing: 0.138, homing: 0.138, resting: 0.138, searching: 0.000}
  - when: [night_time]
    loses: {dispersing: 0.394, homing: 0.000, resting: 0.446, searching: 0.233}
    error: {dispersing: 0.085, homing: 0.000, resting: 0.085, searching: 0.035}
  - when: [near_intruder]
    loses: {dispersing: 0.000, homing: 0.094, resting: 0.727, searching: 0.044}
    error: {dispersing: 0.000, homing: 0.028, resting: 0.138, searching: 0.014}
  - when: [near_intruder, night_time]
    loses: {dispersing: 0.018, homing: 0.000, resting: 0.258, searching: 0.003}
    error: {dispersing: 0.011, homing: 0.000, resting: 0.085, searching: 0.011}
  - when: [at_home]
    loses: {dispersing: 0.498, homing: 0.281, resting: 0.913, searching: 0.000}
    error: {dispersing: 0.138, homing: 0.086, resting: 0.138, searching: 0.000}
  - when: [at_home, night_time]
    loses: {dispersing: 0.031, homing: 0.003, resting: 0.000, searching: 0.293}
    error: {dispersing: 0.011, homing: 0.011, resting: 0.000, searching: 0.062}
  - when: [at_home, near_intruder]
    loses: {dispersing: 0.000, homing: 0.411, resting: 0.935, searching: 0.038}
    error: {dispersing: 0.000, homing: 0.138, resting: 0.138, searching: 0.013}
  - when: [at_home, near_intruder, night_time]
    loses: {dispersing: 0.130, homing: 0.071, resting: 0.000, searching: 0.157}
    error: {dispersing: 0.024, homing: 0.014, resting: 0.000, searching: 0.043}
  - when: [have_puck]
    loses: {dispersing: 0.644, homing: 0.000, resting: 0.435, searching: 0.262}
    error: {dispersing: 0.138, homing: 0.000, resting: 0.138, searching: 0.086}
  - when: [have_puck, night_time]
    loses: {dispersing: 0.352, homing: 0.000, resting: 0.316, searching: 0.203}
    error: {dispersing: 0.038, homing: 0.000, resting: 0.062, searching: 0.038}
  - when: [have_puck, near_intruder]
    loses: {dispersing: 0.024, homing: 0.000, resting: 0.424, searching: 0.019}
    error: {dispersing: 0.016, homing: 0.000, resting: 0.138, searching: 0.016}
  - when: [have_puck, near_intruder, night_time]
    loses: {dispersing: 0.029, homing: 0.000, resting: 0.290, searching: 0.014}
    error: {dispersing: 0.011, homing: 0.000, resting: 0.085, searching: 0.011}
