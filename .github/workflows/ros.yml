name: ROS
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    env:
      DISTRO: ${{ matrix.distro }}
    steps:
      - uses: actions/checkout@v4
      - name: Make room for torch and the models
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /opt/ghc
      - name: Build
        run: docker build --file "docker/$DISTRO.Dockerfile" --tag orvos .
      - name: Test
        run: >
          docker run --rm --shm-size 1g --workdir /ws/src/orvos_ros
          --env ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST --env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
          orvos bash -c
          'pip install ".[dev]" "numpy<2" "pytest>=8" && orvos doctor --download --model cpu &&
          python -m pytest -p xdist.plugin -n 2 --dist loadgroup'
