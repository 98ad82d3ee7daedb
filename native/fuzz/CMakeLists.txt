# Needs clang. .ci/fuzz builds and runs these.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(tfrkit_core PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link)
target_link_options(tfrkit_core PUBLIC ${sanitizers})

foreach(fuzzer framing example)
  add_executable(fuzz_${fuzzer} ${fuzzer}.cc)
  target_link_libraries(fuzz_${fuzzer} PRIVATE tfrkit_core)
  target_link_options(fuzz_${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# Protobuf's own C++ parser is the judge of ours.
find_package(Protobuf REQUIRED)
protobuf_generate_cpp(judge_sources judge_headers judge.proto)
target_sources(fuzz_example PRIVATE ${judge_sources})
target_include_directories(fuzz_example PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fuzz_example PRIVATE protobuf::libprotobuf)

add_executable(every_float every_float.cc)
target_link_libraries(every_float PRIVATE tfrkit_core)
