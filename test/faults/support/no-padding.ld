/* Ends the executable and the writable segment exactly on a page boundary. */
SECTIONS { .code_fill : { BYTE(0xcc); . = ALIGN(4096); } =0xcccccccc } INSERT AFTER .fini;
SECTIONS { .data_fill : { . += 1; . = ALIGN(4096); } } INSERT AFTER .bss;
