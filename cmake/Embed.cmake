# Script: writes the .py files under ROOT into OUTPUT, as C++ {path, content} initialisers.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*.py)
set(code "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} content)
  string(APPEND code "{\"${path}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
