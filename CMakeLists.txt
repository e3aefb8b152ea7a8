cmake_minimum_required(VERSION 3.18)
project(weir VERSION 0.1.0 LANGUAGES C)

option(WEIR_WERROR "Treat warnings as errors" OFF)
option(WEIR_TESTS "Build the unit tests, which need CMocka" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Without contraction, a decision is the same on every processor.
add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off -fno-math-errno)
if(WEIR_WERROR)
  add_compile_options(-Werror)
endif()
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd) # only its header: --listen loads it
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
# Not through pkg-config: the file of msgpack-c 6.0 has a relative path, which CMake refuses.
find_library(MSGPACK_LIBRARY NAMES msgpack-c msgpackc REQUIRED)

file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.c)
foreach(kind html css js)
  file(GLOB_RECURSE assets CONFIGURE_DEPENDS cmd/*.${kind} plugins/*.${kind} lib/*.${kind})
  foreach(asset ${assets})
    get_filename_component(name ${asset} NAME)
    set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    add_custom_command(OUTPUT assets/${name}.c DEPENDS ${asset} ${embed}
                       COMMAND ${CMAKE_COMMAND} -DFROM=${asset} -DTO=assets/${name}.c -P ${embed})
    list(APPEND lib_sources assets/${name}.c)
  endforeach()
endforeach()
add_library(weir_lib STATIC ${lib_sources})
target_include_directories(weir_lib PUBLIC lib)
target_link_libraries(weir_lib PUBLIC
  PkgConfig::JANSSON ${MSGPACK_LIBRARY} PkgConfig::XXHASH Threads::Threads m)

file(GLOB_RECURSE plugin_sources CONFIGURE_DEPENDS plugins/*.c)
add_library(weir_plugins STATIC ${plugin_sources})
target_include_directories(weir_plugins PUBLIC plugins PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
target_link_libraries(weir_plugins PUBLIC weir_lib PkgConfig::RDKAFKA PkgConfig::SQLITE ${CMAKE_DL_LIBS})

add_subdirectory(cmd/weir)
add_subdirectory(packaging)

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
