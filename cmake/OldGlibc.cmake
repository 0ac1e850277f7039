# Links with the glibc under RUNOFF_OLD_GLIBC, and with the C++ runtime statically. The code is
# compiled as ever, so a function that the old one lacks is an error at the link, and gaps.cpp
# supplies those that are known.
set(triple ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
add_library(runoff_glibc_gaps STATIC ${PROJECT_SOURCE_DIR}/src/os/linux/old_glibc/gaps.cpp)
add_link_options(--sysroot=${RUNOFF_OLD_GLIBC} -B${RUNOFF_OLD_GLIBC}/usr/lib/${triple}
                 -L${RUNOFF_OLD_GLIBC}/usr/lib/${triple} -L${RUNOFF_OLD_GLIBC}/lib/${triple}
                 LINKER:-rpath-link,${RUNOFF_OLD_GLIBC}/lib/${triple},--no-undefined
                 -static-libstdc++ -static-libgcc -pthread)
# Only the C++ runtime, which comes last, asks for some of them; this one brings in the others.
add_link_options(LINKER:--undefined=_dl_find_object)
link_libraries($<BUILD_INTERFACE:runoff_glibc_gaps>)
