# The environment behind ./run. Source it with ROOT set, then call `prepare PART...`.
#
# Each part has a set_up_PART function and a fingerprint of its inputs. The fingerprint is stored
# only once the part has succeeded, so an interrupted set-up is simply done again.

ENV=$ROOT/.env
# ROS's build cannot cope with spaces or punctuation in its paths, so it then lives elsewhere.
AWKWARD='[^[:alnum:]/._+@-]'
if [[ $ROOT =~ $AWKWARD ]]; then
    ENV=${XDG_CACHE_HOME:-$HOME/.cache}/qos_rl_nodes/$(cksum <<<"$ROOT" | tr -d ' ')
fi
VENV=$ENV/venv
REQUIREMENTS=$ROOT/tools/requirements
LOG=$ENV/setup.log

source "$ROOT/tools/platform.sh"
source "$ROOT/tools/gazebo.sh"

say() { printf 'run: %s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }

# Announces a step and runs it with its output in the log.
logged() {
    say "$1"
    shift
    "$@" </dev/null >>"$LOG" 2>&1 && return
    tail -n 20 "$LOG" >&2
    fail "that step failed; its full output is in $LOG"
}

fingerprint() {
    case $1 in
        python) echo "$ROOT $SOURCED_ROS"; cat "$REQUIREMENTS/ros.txt" ;;
        package)
            cd "$ROOT"
            cksum CMakeLists.txt package.xml tools/executable.py.in msg/*.msg srv/*.srv 2>&1 || true
            ;;
        launch_files) echo "$ROOT"/launch/*.py ;;
        oldest) fingerprint packaging; fingerprint package; fingerprint launch_files ;;
        *) cat "$REQUIREMENTS/$1.txt" ;;
    esac | cksum
}

is_current() {
    [[ -x $VENV/bin/python && -f $ENV/done/$1 && $(<"$ENV/done/$1") == "$(fingerprint "$1")" ]]
}

ensure() {
    is_current "$1" && return
    local inputs
    inputs=$(fingerprint "$1")
    rm -f "$ENV/done/$1"
    "set_up_$1"
    mkdir -p "$ENV/done"
    echo "$inputs" >"$ENV/done/$1"
}

# Brings the named parts, and those that everything needs, up to date; then enters the environment.
prepare() {
    local part stale=''
    leave_environment
    SOURCED_ROS=$(sourced_ros)
    for part in python "$@" package launch_files; do
        is_current "${part%_if_possible}" || stale=yes
    done
    if [[ $stale ]]; then
        check_platform
        mkdir -p "$ENV"
        touch "$ENV/COLCON_IGNORE"
        (
            lock 9
            for part in python "$@" package launch_files; do
                if [[ $part == gazebo_if_possible ]]; then
                    (ensure gazebo) || say "going on without Gazebo, so its tests are skipped"
                else
                    ensure "$part"
                fi
            done
        ) 9>"$ENV/lock"
    fi
    enter_environment
}

# Through Python, since macOS has no flock command. The lock lasts while the descriptor is open.
lock() {
    "$PYTHON" - "$1" <<'END'
import fcntl, sys
try:
    fcntl.flock(int(sys.argv[1]), fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("run: waiting for another ./run to finish setting up", file=sys.stderr)
    fcntl.flock(int(sys.argv[1]), fcntl.LOCK_EX)
END
}

prepend() { export "$1=$2${!1:+:${!1}}"; }

# Uses the Python environment in $1 and the ROS wheels in it, if any.
use_venv() {
    local libraries
    export VIRTUAL_ENV=$1
    prepend PATH "$1/bin"
    [[ -z $SOURCED_ROS ]] || return 0
    for libraries in "$1"/lib/python3*/site-packages/ros_*.libs "$1/lib"; do
        prepend LD_LIBRARY_PATH "$libraries"
    done
    prepend AMENT_PREFIX_PATH "$1"
    prepend CMAKE_PREFIX_PATH "$1"
    export ROS_DISTRO=jazzy ROS_VERSION=2 ROS_PYTHON_VERSION=3
}

enter_environment() {
    export QOS_RL_ENV=$ENV
    use_gazebo
    use_venv "$VENV"
    prepend PATH "$ENV/install/bin"
    prepend LD_LIBRARY_PATH "$ENV/install/lib"
    prepend AMENT_PREFIX_PATH "$ENV/install"
}

# Moves to the oldest libraries. Their environment must stay bare for the packaging tests, so the
# checkout comes in by PYTHONPATH.
enter_oldest() {
    leave_environment
    VENV=$ENV/minimal ENV=$ENV/oldest
    export QOS_RL_BUILD=$ENV/build
    prepend PYTHONPATH "$ENV/site"
    enter_environment
}

# A ./run inside another must not take the outer one's wheels for a sourced ROS.
leave_environment() {
    [[ ${QOS_RL_ENV-} ]] || return 0
    local variable entry entries kept
    for variable in PATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH; do
        IFS=: read -ra entries <<<"${!variable-}"
        kept=''
        for entry in ${entries[@]+"${entries[@]}"}; do
            [[ $entry == "$QOS_RL_ENV"/* ]] || kept+=${kept:+:}$entry
        done
        export "$variable=$kept"
    done
    unset QOS_RL_ENV VIRTUAL_ENV
}

site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

pip_install() {
    # pip writes INSTALLER last. Without this, it would take a half-unpacked package for a whole one.
    local record
    for record in "$1"/lib/python3*/site-packages/*.dist-info; do
        [[ -e $record/INSTALLER ]] || rm -rf "$record"
    done
    "$1/bin/python" -m pip install --disable-pip-version-check "${@:2}"
}

# Makes a fresh Python environment in $1, with the ROS wheels unless ROS is sourced.
create_venv() {
    if [[ $SOURCED_ROS ]]; then
        "$PYTHON" -m venv --clear --system-site-packages "$1"
        return
    fi
    "$PYTHON" -m venv --clear "$1" &&
        pip_install "$1" --no-deps -r "$REQUIREMENTS/ros.txt" &&
        # The wheels name their builder's Python and NumPy headers; rosidl finds the real ones.
        sed -i 's|"/opt/python/[^"]*"|""|' "$1"/share/*/cmake/*Export.cmake
}

set_up_python() {
    rm -rf "$ENV/done" "$ENV/build" "$ENV/install" "$LOG"
    logged "setting up ${SOURCED_ROS:+Python for the sourced }ROS 2 in $ENV" create_venv "$VENV"
    local site
    site=$(site_packages "$VENV")
    ln -s "$ROOT/tools/live_checkout.py" "$site/qos_rl_live_checkout.py"
    echo 'import qos_rl_live_checkout' >"$site/qos_rl_live_checkout.pth"
}

set_up_base() {
    logged "installing the nodes' libraries" pip_install "$VENV" -r "$REQUIREMENTS/base.txt"
}

set_up_development() {
    logged "installing the tools for tests and off-robot commands" \
        pip_install "$VENV" -r "$REQUIREMENTS/base.txt" -r "$REQUIREMENTS/development.txt"
}

# What rosdep would give on Ubuntu 24.04 and no more, so that the packaging tests need no network.
set_up_packaging() {
    logged "setting up a second ROS 2 for the packaging tests" create_venv "$ENV/minimal"
    logged "installing the oldest supported libraries there" \
        pip_install "$ENV/minimal" -r "$REQUIREMENTS/packaging.txt"
}

# Builds from a copy of the few inputs, since CMake refuses headers (NumPy's, in .env/) that lie
# inside the source folder. The Python sources and the data are used in place.
build_package() (
    use_venv "$VENV"
    local source=$ENV/source share=$ENV/install/share/qos_rl_nodes
    # An interrupted build can leave half-written files that make would take for finished ones.
    [[ ! -e $ENV/build/unfinished ]] || rm -rf "$ENV/build"
    rm -rf "$source" "$share"/{config,worlds} &&
        mkdir -p "$ENV/build" "$source"/{config,launch,qos_rl_nodes,worlds} &&
        touch "$ENV/build/unfinished" &&
        cp -R "$ROOT"/{CMakeLists.txt,package.xml,msg,srv,tools} "$source" &&
        cmake -S "$source" -B "$ENV/build" -DCMAKE_INSTALL_PREFIX="$ENV/install" \
            -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$VENV/bin/python" &&
        cmake --build "$ENV/build" --parallel "$(getconf _NPROCESSORS_ONLN)" &&
        cmake --install "$ENV/build" &&
        rmdir "$share"/{config,worlds} &&
        ln -s "$ROOT"/{config,worlds} "$share" &&
        rm "$ENV/build/unfinished"
)

set_up_package() { logged "building the messages and services" build_package; }

# A link for each file, since `ros2 launch` does not look inside a linked folder.
set_up_launch_files() {
    local folder=$ENV/install/share/qos_rl_nodes/launch
    rm -rf "$folder"
    mkdir -p "$folder"
    ln -s "$ROOT"/launch/*.py "$folder"
}

set_up_oldest() (
    VENV=$ENV/minimal ENV=$ENV/oldest
    rm -rf "$ENV/build" "$ENV/site"
    logged "building the messages for the oldest libraries" build_package
    set_up_launch_files
    mkdir "$ENV/site"
    ln -s "$ROOT/tools/live_checkout.py" "$ENV/site/sitecustomize.py"
)
