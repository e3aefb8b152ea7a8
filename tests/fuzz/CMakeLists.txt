# These link only with clang; tests/fuzz/run builds them. Elsewhere they are there for the linters.
add_library(fuzz_rig STATIC EXCLUDE_FROM_ALL rig.c)
target_link_libraries(fuzz_rig PUBLIC weir_commands)

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
add_custom_target(fuzzers)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzz_rig -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
