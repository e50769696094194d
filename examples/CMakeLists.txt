# A project that knows nothing of Loopwright: CC="loopwright cc" cmake -S examples -B build
cmake_minimum_required(VERSION 3.16)
project(examples C)
add_executable(blur blur.c)
