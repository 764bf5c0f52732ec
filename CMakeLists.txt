cmake_minimum_required(VERSION 3.20)
project(qos_rl_nodes)

set(NODES behavior_selector context_monitor handover planner policy_learner qos_reasoner safety_gate
  simulator supplied_policy value_learner)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)
ament_export_dependencies(rosidl_default_runtime)

# rosidl has already installed a Python package of this name, and ament_python_install_package
# refuses a second one, so the sources are copied in beside the generated modules.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION "${python_dir}" PATTERN __pycache__ EXCLUDE)
# Where the nodes may not write, each would otherwise compile its sources on every start.
install(CODE "execute_process(COMMAND \"${Python3_EXECUTABLE}\" -m compileall -q
  \"\$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${python_dir}/${PROJECT_NAME}\")")
file(GLOB data_folders config worlds)
install(DIRECTORY ${data_folders} DESTINATION "${python_dir}/${PROJECT_NAME}")
install(DIRECTORY ${data_folders} launch DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

# Installs a script for `ros2 run` that calls main(arguments) in a module of this package.
function(install_executable name module arguments)
  set(script "${PROJECT_BINARY_DIR}/executables/${name}")
  configure_file(tools/executable.py.in "${script}" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${script}" DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(node IN LISTS NODES)
  install_executable(${node} nodes.host "[\"${node}\"]")
endforeach()
install_executable(node_host nodes.host "")
install_executable(qos-rl cli.main "")
install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/qos-rl" DESTINATION bin)

if(BUILD_TESTING)
  # The tests that need only package.xml's dependencies, and have no real-time deadlines.
  # Not from the checkout's root, where the sources would hide the installed package.
  find_package(ament_cmake_pytest REQUIRED)
  foreach(tests common learning planning qos safety tasks
      nodes/test_launch_files.py nodes/test_reasoner_live.py nodes/test_santabot_graph.py
      nodes/test_team_graph.py)
    get_filename_component(name ${tests} NAME_WE)
    ament_add_pytest_test(${name} test/${tests}
      WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
      APPEND_ENV PYTHONPATH=${CMAKE_INSTALL_PREFIX}/${python_dir}
      TIMEOUT 900)
  endforeach()
endif()

ament_package()
