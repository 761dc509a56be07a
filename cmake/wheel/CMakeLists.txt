# Stands in for the project when `make wheel` packs what the folder WEFT_BUILD already holds.

cmake_minimum_required(VERSION 3.25)
project(weft_wheel LANGUAGES NONE)

install(SCRIPT ${WEFT_BUILD}/cmake_install.cmake COMPONENT python)
