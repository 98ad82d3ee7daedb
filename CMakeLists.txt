cmake_minimum_required(VERSION 3.18...3.31)
project(tfrkit LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

option(TFRKIT_WERROR "Treat warnings as errors" OFF)
option(TFRKIT_FUZZ "Build the fuzzers under sanitizers, and not the Python module" OFF)
set(warnings -Wall -Wextra $<$<BOOL:${TFRKIT_WERROR}>:-Werror>)

file(GLOB core_sources CONFIGURE_DEPENDS native/core/*.cc native/messages/*.cc)
add_library(tfrkit_core STATIC ${core_sources})
target_include_directories(tfrkit_core PUBLIC native)
target_compile_options(tfrkit_core PRIVATE ${warnings})

if(TFRKIT_FUZZ)
  add_subdirectory(native/fuzz)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS native/bindings/*.cc)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE tfrkit_core)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_options(_native PRIVATE ${warnings})
install(TARGETS _native LIBRARY DESTINATION tfrkit)
