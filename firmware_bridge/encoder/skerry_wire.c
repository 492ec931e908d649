#include "skerry_wire.h"

enum { VERSION = 1, PULSES = 1, TAGGED_PULSES = 2, AUDIO_INT16 = 3, FULL_RUN = 255 };

/* CRC-32 by half bytes: a sixteenth of the usual table, at a quarter of the cost of going bit by bit. */
static const uint32_t crc_table[16] = {
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
};

/* COBS: run[0] is the length of the run, itself included. A zero ends a run, and is not sent. */
static void send_run(skerry_wire *wire) {
    wire->write(wire->context, wire->run, wire->run[0]);
    wire->run[0] = 1;
}

static void send_delimiter(skerry_wire *wire) {
    static const uint8_t zero = 0;
    wire->write(wire->context, &zero, 1);
}

/* The low `bytes` bytes of `value`, least first. */
static void put(skerry_wire *wire, uint32_t value, unsigned bytes) {
    for (; bytes; bytes--, value >>= 8) {
        uint8_t byte = (uint8_t)value;
        uint32_t crc = wire->crc ^ byte;
        crc = (crc >> 4) ^ crc_table[crc & 15];
        wire->crc = (crc >> 4) ^ crc_table[crc & 15];
        if (wire->run[0] == FULL_RUN) send_run(wire);
        if (byte) {
            wire->run[wire->run[0]++] = byte;
        } else {
            send_run(wire);
        }
    }
}

static void begin(skerry_wire *wire, uint32_t kind, uint32_t rate, uint64_t first) {
    send_delimiter(wire);
    wire->crc = 0xFFFFFFFF;
    wire->run[0] = 1;
    put(wire, VERSION, 1);
    put(wire, kind, 1);
    put(wire, wire->sequence++, 4);
    put(wire, rate, 4);
    put(wire, (uint32_t)first, 4);
    put(wire, (uint32_t)(first >> 32), 4);
}

static int end(skerry_wire *wire) {
    put(wire, ~wire->crc, 4);
    send_run(wire);
    send_delimiter(wire);
    return 0;
}

void skerry_init(skerry_wire *wire, skerry_write write, void *context) {
    wire->write = write;
    wire->context = context;
    wire->sequence = 0;
}

static int send_pulses(skerry_wire *wire, uint32_t kind, uint32_t tick_hz, uint64_t first_tick,
                       const skerry_pulse *pulses, size_t count) {
    if (tick_hz == 0 || count > SKERRY_MAX_PULSES) return -1;
    begin(wire, kind, tick_hz, first_tick);
    for (size_t i = 0; i < count; i++) {
        put(wire, pulses[i].ticks, 4);
        put(wire, pulses[i].rf_khz, 4);
        put(wire, pulses[i].pw_ns, 4);
        put(wire, (uint16_t)pulses[i].pa_cdbm, 2);
        put(wire, pulses[i].doa_cdeg, 2);
        if (kind == TAGGED_PULSES) {
            put(wire, pulses[i].pri_ns, 4);
            put(wire, (uint32_t)pulses[i].emitter, 4);
        }
    }
    return end(wire);
}

int skerry_send_pulses(skerry_wire *wire, uint32_t tick_hz, uint64_t first_tick, const skerry_pulse *pulses,
                       size_t count) {
    return send_pulses(wire, PULSES, tick_hz, first_tick, pulses, count);
}

int skerry_send_tagged_pulses(skerry_wire *wire, uint32_t tick_hz, uint64_t first_tick, const skerry_pulse *pulses,
                              size_t count) {
    return send_pulses(wire, TAGGED_PULSES, tick_hz, first_tick, pulses, count);
}

int skerry_send_audio(skerry_wire *wire, uint32_t sample_rate, uint64_t first_sample, const int16_t *samples,
                      size_t count) {
    if (sample_rate == 0 || count > SKERRY_MAX_SAMPLES) return -1;
    begin(wire, AUDIO_INT16, sample_rate, first_sample);
    for (size_t i = 0; i < count; i++) put(wire, (uint16_t)samples[i], 2);
    return end(wire);
}
