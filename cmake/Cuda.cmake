# Finds nvcc, and compiles the CUDA kernels into `kernel_file`. Without it the build has none.
set(RUNOFF_CUDA ON CACHE STRING "The CUDA kernels: ON if nvcc is found, REQUIRED or OFF")
set(RUNOFF_GPUS 72 75 80 87 90 100 110 120 CACHE STRING
    "Compute capabilities to compile for, of those that nvcc knows. Later GPUs compile the PTX")
find_program(RUNOFF_NVCC nvcc PATHS /usr/local/cuda/bin)
macro(runoff_go_without_kernels reason)
  if(RUNOFF_CUDA STREQUAL "REQUIRED")
    message(FATAL_ERROR "The CUDA kernels cannot be compiled: ${reason}.")
  endif()
  message(STATUS "No CUDA kernels: ${reason}")
  return()
endmacro()
if(NOT RUNOFF_CUDA OR NOT RUNOFF_NVCC)
  runoff_go_without_kernels("there is no nvcc, or RUNOFF_CUDA is off")
endif()

execute_process(COMMAND ${RUNOFF_NVCC} --version OUTPUT_VARIABLE version)
execute_process(COMMAND ${RUNOFF_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCH "release ([0-9]+)" release "${version}")
set(cuda_release ${CMAKE_MATCH_1})
set(oldest_gpu 999)
set(kernel_flags -std=c++17 -fatbin -Xptxas=-v -Xfatbin=-compress-all)
foreach(gpu IN LISTS RUNOFF_GPUS)
  if(known MATCHES "sm_${gpu}[^0-9]")
    # The source has one form with TF32 and one without, so PTX of two kinds serves for all.
    set(kind 80)
    if(gpu LESS 80)
      set(kind ${gpu})
    endif()
    list(APPEND kernel_flags -gencode=arch=compute_${kind},code=sm_${gpu})
    if(gpu LESS oldest_gpu)
      set(oldest_gpu ${gpu})
    endif()
  endif()
endforeach()
if(oldest_gpu EQUAL 999)
  runoff_go_without_kernels("${RUNOFF_NVCC} knows none of RUNOFF_GPUS")
endif()
list(APPEND kernel_flags -gencode=arch=compute_80,code=compute_80)

file(GLOB kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/engine/cuda/kernels/*)
list(APPEND kernel_headers ${PROJECT_SOURCE_DIR}/src/engine/gradients/formulas.h
                           ${PROJECT_SOURCE_DIR}/src/engine/activation.h)
set(kernel_file ${PROJECT_BINARY_DIR}/kernels.fatbin)
add_custom_command(OUTPUT ${kernel_file} DEPENDS ${kernel_headers}
  COMMAND ${CMAKE_COMMAND} -DNVCC=${RUNOFF_NVCC} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${kernel_file}
          "-DFLAGS=${kernel_flags}" "-DFILES=${kernel_headers}" -DWERROR=${RUNOFF_WERROR}
          -P ${PROJECT_SOURCE_DIR}/cmake/CompileKernels.cmake
  COMMENT "Compiling the CUDA kernels" VERBATIM)
add_custom_target(cuda_kernels DEPENDS ${kernel_file})
