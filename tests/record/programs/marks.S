/* Instructions whose registers version 1 of traces did not mark, or had wrong. The fixtures v1-*.strata are of this. */
    .globl _start
#ifdef __x86_64__
    .intel_syntax noprefix
_start:
    lea rsi, [rip + room]
    lea rdi, [rsi + 64]
    mov ecx, 2
    rep movsq
    mov ecx, 1
    rep stosb
    lodsq
    scasb
    mov ecx, 1
    repe cmpsb
    adc rdi, [rsi]
    mov rdi, [rdi]
    push rbp
    lea rbp, [rsp]
    push qword ptr [rsi]
    pop rax
    call leaf
    push rsp
    mov rsp, [rsp]
    leave
    mov eax, 60
    xor edi, edi
    syscall
leaf:
    ret
#else
_start:
    adr x0, room
    str x0, [x0]
    ldp x0, x2, [x0]
    str d1, [x0], 8
    ldr x1, [x0, 8]!
    mov x3, x1
    orr v1.4s, 1
    trn2 v1.4s, v2.4s, v3.4s
    mrs x1, nzcv
    mov x0, 0
    mov x8, 93
    svc 0
#endif
    .bss
    .balign 16
room:
    .skip 128
