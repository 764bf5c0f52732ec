# What the robot is to learn: which speed profile suits the crowd and the battery.
# The keys are in docs/tasks.md. Topics are in the robot files beside this one:
#   qos-rl check NAME.yaml --robot hardware   checks the files, and runs nothing
#   qos-rl train NAME.yaml                    rehearses it, by NAME_sim.yaml
#   qos-rl run NAME.yaml --robot hardware     runs it on the robot, by NAME_hardware.yaml

# What good service is.
model: NAME.roqme

# The contexts that the robot decides by, and what it can choose.
state: [crowding, battery]
actions: [slow, normal, fast]

# A decision starts as soon as the crowding is known, and the next one 10 seconds later.
decision:
  starts: crowding
  timeout: 10

# Episodes only group decisions for the report here.
episode:
  decisions: 10

# Each term is one of the model's metrics, summed over the decision's seconds. `scale` weighs it.
reward:
  comfort: {metric: comfort, by: integral, scale: 2}
  efficiency: {metric: efficiency, by: integral}
  endurance: {metric: endurance, by: integral}

# One choice has no bearing on the next. Leave this out if yours has.
discount: 0
