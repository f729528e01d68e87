# cmake -S examples -B FOLDER -DCMAKE_PREFIX_PATH=PREFIX && cmake --build FOLDER
cmake_minimum_required(VERSION 3.13)
project(weft_examples C)

find_package(ucx 1.12 REQUIRED)
foreach(example tag client_server)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} ucx::ucp ucx::uct ucx::ucs)
endforeach()
