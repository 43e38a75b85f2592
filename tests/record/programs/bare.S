# Prints through both of the host's devices, takes a trap, and exits with its cause plus 40.
    .option norelax
    .globl _start, tohost, fromhost
_start:
    lla s0, tohost
    li t0, 0x0101000000000000 + 'A'
    sd t0, (s0)
0:  ld t0, (s0)
    bnez t0, 0b
    lla t0, request
    sd t0, (s0)
1:  ld t0, 8(s0)
    beqz t0, 1b
    lla t0, handler
    csrw mtvec, t0
    ecall
    addi a0, a0, 40
    slli a0, a0, 1
    ori a0, a0, 1
    sd a0, (s0)
2:  j 2b

    .balign 4
handler:
    csrr a0, mcause
    csrr t0, mepc
    addi t0, t0, 4
    csrw mepc, t0
    mret

    .data
    .balign 8
tohost: .dword 0
fromhost: .dword 0
request: .dword 64, 1, text, 3, 0, 0, 0, 0
text: .ascii "BC\n"
