/* How recordings number the registers of x86-64. The general ones are as in ChampSim's traces. A part of a register
 * counts as the whole, the flags are one register, and so is the x87 stack. */
#pragma once

enum {
    X86_RDI = 3,
    X86_RSI,
    X86_RBP,
    X86_RSP,
    X86_RBX,
    X86_RDX,
    X86_RCX,
    X86_RAX,
    X86_R8,
    X86_FLAGS = 25,
    X86_XMM0 = 32,
    X86_MM0 = 64,
    X86_X87 = 72,
};
