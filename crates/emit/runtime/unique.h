/* Defines a zeroed variable of which a process has one, however many of its libraries carry this run time. */

#if defined __ELF__
/* The dynamic linker binds a unique symbol once per process, even under RTLD_LOCAL, and never unloads its owner. */
#define LW_UNIQUE(type, name, symbol, bytes)                                                                           \
  extern type name __asm__(symbol) __attribute__((visibility("default")));                                             \
  _Static_assert(sizeof name <= bytes, "the definition is too small");                                                 \
  __asm__(".pushsection .bss." symbol ",\"awG\",%nobits," symbol ",comdat\n"                                           \
          ".type " symbol ",%gnu_unique_object\n"                                                                      \
          ".size " symbol "," #bytes "\n"                                                                              \
          ".balign 64\n" symbol ":\n"                                                                                  \
          ".zero " #bytes "\n"                                                                                         \
          ".popsection")
#else
#define LW_UNIQUE(type, name, symbol, bytes) type name __asm__(symbol) __attribute__((weak, visibility("default")))
#endif
