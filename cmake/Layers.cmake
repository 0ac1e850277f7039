# runoff_layer(NAME [FOLDERS sub...] [LINKS target...])
#
# The static library runoff_NAME, from the .cpp files of src/NAME and of the subfolders named.
function(runoff_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LINKS")
  set(patterns ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  foreach(folder IN LISTS arg_FOLDERS)
    list(APPEND patterns ${PROJECT_SOURCE_DIR}/src/${name}/${folder}/*.cpp)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(runoff_${name} STATIC ${sources})
  target_link_libraries(runoff_${name} PUBLIC ${arg_LINKS})
endfunction()

# For code that is never timed. It compiles sooner at -O1, and is smaller. Under sanitizers
# the build takes longer than the tests do.
function(runoff_favour_build_time)
  set(level -O1)
  if(RUNOFF_SANITIZE)
    set(level -O0)
  endif()
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  endforeach()
endfunction()
