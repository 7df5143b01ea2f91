# cmake -S . -B build && cmake --build build && build/framework
cmake_minimum_required(VERSION 3.18)
project(framework CXX)

find_package(CUDAToolkit)
set(CARGO_PROFILE release CACHE STRING "Cargo's profile for the library: release or dev")

string(REPLACE dev debug profile_folder ${CARGO_PROFILE})
set(cargo_target ${CMAKE_CURRENT_BINARY_DIR}/cargo)
set(library ${cargo_target}/${profile_folder}/${CMAKE_SHARED_LIBRARY_PREFIX}calibration${CMAKE_SHARED_LIBRARY_SUFFIX})

# This runs in every build, since only Cargo knows whether the library is out of date.
add_custom_target(calibration
    COMMAND cargo build --profile ${CARGO_PROFILE} --target-dir ${cargo_target}
        $<$<BOOL:${CUDAToolkit_FOUND}>:--features=cuda>
    BYPRODUCTS ${library}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)

add_executable(framework main.cpp)
add_dependencies(framework calibration)
target_compile_features(framework PRIVATE cxx_std_17)
target_link_libraries(framework PRIVATE ${library})
if(CUDAToolkit_FOUND)
    target_compile_definitions(framework PRIVATE WITH_CUDA)
    target_link_libraries(framework PRIVATE CUDA::cudart_static)
endif()
