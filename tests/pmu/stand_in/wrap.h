/* With ld's --wrap=NAME, the product's calls of NAME come to the function that WRAP defines. */
#pragma once

#define WRAP(result, name, parameters)                      \
    result real_##name parameters __asm__("__real_" #name); \
    result wrap_##name parameters __asm__("__wrap_" #name); \
    result wrap_##name parameters

#define REAL(name) real_##name
