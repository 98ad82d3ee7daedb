# Needs clang. .ci/fuzz builds and runs these.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(tfrkit_core PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link)
target_link_options(tfrkit_core PUBLIC ${sanitizers})

foreach(fuzzer framing example any_message)
  add_executable(fuzz_${fuzzer} ${fuzzer}.cc)
  target_link_libraries(fuzz_${fuzzer} PRIVATE tfrkit_core)
  target_link_options(fuzz_${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# Protobuf's own C++ parser is the judge of ours.
find_package(Protobuf REQUIRED)
protobuf_generate_cpp(judge_sources judge_headers judge.proto kinds.proto)
add_library(judges STATIC ${judge_sources})
target_compile_options(judges PRIVATE ${sanitizers})
target_include_directories(judges PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(judges PUBLIC protobuf::libprotobuf)
target_link_libraries(fuzz_example PRIVATE judges)
target_link_libraries(fuzz_any_message PRIVATE judges)

add_executable(every_float every_float.cc)
target_link_libraries(every_float PRIVATE tfrkit_core)
