runoff_layer(engine FOLDERS cpu ops passes LINKS runoff_graph runoff_os)

# Apart, so that the library of the engine alone does not hold it.
file(GLOB gradient_sources CONFIGURE_DEPENDS gradients/*.cpp cpu/training/*.cpp)
add_library(runoff_gradients STATIC ${gradient_sources})
target_link_libraries(runoff_gradients PUBLIC runoff_engine)

file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
add_library(runoff_cuda STATIC ${cuda_sources})
target_link_libraries(runoff_cuda PUBLIC runoff_gradients)
runoff_favour_build_time(runoff_cuda)
if(kernel_file)
  add_dependencies(runoff_cuda cuda_kernels)
  set_source_files_properties(cuda/image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    OBJECT_DEPENDS ${kernel_file} COMPILE_DEFINITIONS
    "RUNOFF_KERNEL_FILE=\"${kernel_file}\";RUNOFF_CUDA_RELEASE=${cuda_release};RUNOFF_OLDEST_GPU=${oldest_gpu}")
endif()

# What the compiler inlines into a kernel, and so its speed, must not depend on its neighbours.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The passes and the reference kernels are most of an embedding program's size.
if(NOT RUNOFF_SANITIZE)
  target_compile_options(runoff_engine PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(runoff_gradients PRIVATE $<$<CONFIG:Release>:-O2>)
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()

# Highway is header-only here, except that its assertions call into its library.
if(RUNOFF_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  target_link_libraries(runoff_engine PRIVATE hwy)
endif()

# Compiles cpu/simd once more, into the namespace NAME, for one of Highway's targets.
file(GLOB simd_sources CONFIGURE_DEPENDS cpu/simd/*.cpp)
function(runoff_instruction_set name target)
  add_library(runoff_simd_${name} OBJECT ${simd_sources})
  target_link_libraries(runoff_simd_${name} PRIVATE runoff_base dependency::highway)
  target_compile_definitions(runoff_simd_${name} PRIVATE
    RUNOFF_SIMD=${name} RUNOFF_SIMD_TARGET=${target} ${ARGN})
  set_target_properties(runoff_simd_${name} PROPERTIES UNITY_BUILD OFF)
  if(NOT RUNOFF_SANITIZE)
    # Below -O3 the sums leave their registers, and the kernels run at a third of the speed.
    target_compile_options(runoff_simd_${name} PRIVATE -O3)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND target STREQUAL "HWY_AVX3")
    # Otherwise GCC parks addresses in spare vector registers, where they queue behind the FMAs.
    target_compile_options(runoff_simd_${name} PRIVATE
      "-mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec")
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND name STREQUAL "neon")
    # Otherwise GCC loads all of a step's operands first, and spills sums to make room.
    target_compile_options(runoff_simd_${name} PRIVATE -fno-schedule-insns)
  endif()
  target_sources(runoff_engine PRIVATE $<TARGET_OBJECTS:runoff_simd_${name}>)
  set_property(GLOBAL APPEND PROPERTY RUNOFF_SIMD_TARGETS runoff_simd_${name})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The least that Highway has vectors for.
  runoff_instruction_set(portable HWY_SSSE3 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_SSSE3)
else()
  runoff_instruction_set(portable "HWY_EMU128|HWY_SCALAR" HWY_COMPILE_ONLY_EMU128)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  runoff_instruction_set(avx2 HWY_AVX2 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX2)
  runoff_instruction_set(avx512 HWY_AVX3 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX3)
  set(family RUNOFF_SIMD_X86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  # Later versions of Highway have several NEON targets, and choose one by the compiler's flags.
  runoff_instruction_set(neon "~(HWY_EMU128|HWY_SCALAR)" HWY_COMPILE_ONLY_STATIC)
  set(family RUNOFF_SIMD_ARM)
endif()
target_compile_definitions(runoff_engine PRIVATE ${family})
target_compile_definitions(runoff_gradients PRIVATE ${family})
