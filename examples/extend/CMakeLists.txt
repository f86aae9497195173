cmake_minimum_required(VERSION 3.22)
project(extend LANGUAGES CXX)

find_package(orrery 0.1 REQUIRED)

add_executable(extend main.cc bus.cc one_at_a_time.cc parameter_server.cc serial.cc solver.cc)
target_link_libraries(extend PRIVATE orrery::orrery)
