/* Host calls, and the commands that they add and await. */
#include "common/settings.h"
#include "epik/devices/devices.h"
#include "journal/extras.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Atomic uint64_t commands;
static _Atomic uint32_t devices, queues;

bool epk_device_start_recording(void)
{
    if (!setting_on(SETTING_DEVICES))
        return false;
    if (*setting_text(SETTING_DIRECTORY))
        epk_start_recording();
    if (epk_is_worker)
        epk_device_warn("the use of devices by a child process is not recorded");
    return epk_recording && !epk_is_worker;
}

void epk_device_warn(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    epk_define(EXTRAS_DEFINE_WARNING, 0, NULL, text, strlen(text));
}

uint32_t epk_device_define(OTF2_Paradigm paradigm, uint32_t index, const char *name)
{
    uint32_t number = ++devices;
    epk_define(DEVICES_DEFINE_DEVICE, EPK_FIELDS(number, paradigm, index), name, strlen(name));
    return number;
}

uint32_t epk_device_new_queue(void)
{
    return ++queues;
}

uint64_t epk_device_horizon(void)
{
    return commands;
}

struct epk_thread *epk_device_thread(void)
{
    struct epk_thread *thread = epk_rank_thread();
    return thread && !thread->library_depth && !epk_paused ? thread : NULL;
}

struct device_call epk_device_call_begin(struct epk_region *region, device_site_finder *find_site)
{
    struct epk_thread *thread = epk_device_thread();
    if (!thread)
        return (struct device_call){0};
    epk_device_polls_flush(thread);
    uint64_t now = epk_now();
    epk_call_begin_at(thread, region, find_site(thread), now);
    epk_enter_library(thread, true);
    return (struct device_call){thread, thread->time, 0, commands};
}

void epk_device_call_end(struct device_call *call)
{
    if (!call->thread)
        return;
    if (!call->thread->paused) /* else a summary would not count them */
        epk_collect(call->thread);
    epk_leave_library(call->thread);
    epk_call_end(call->thread);
}

static uint64_t ticks_until_end(struct device_call *call)
{
    call->end = call->end ? call->end : epk_now();
    return call->end > call->thread->time ? call->end - call->thread->time : 0;
}

/* The fields count from the thread's time, which a spill moves on. */
static bool make_room(struct epk_thread *thread)
{
    return thread->head.cursor < thread->end || epk_make_room(thread, 0);
}

uint64_t epk_device_add_command(struct device_call *call, const struct device_command *command)
{
    struct epk_thread *thread = call->thread;
    if (!thread)
        return 0;
    uint64_t number = ++commands;
    bool was_busy = epk_set_busy(thread, true);
    if (make_room(thread)) {
        uint64_t fields[COMMAND_QUEUES + DEVICES_MOST_QUEUES] = {[COMMAND_NUMBER] = number,
                                                                 [COMMAND_OVERTAKEN] = number - 1 - call->horizon,
                                                                 [COMMAND_SINCE_BEGIN] = thread->time - call->begin,
                                                                 [COMMAND_UNTIL_END] = ticks_until_end(call),
                                                                 [COMMAND_REGION] = command->region};
        memcpy(fields + COMMAND_QUEUES, command->queues, sizeof command->queues);
        epk_record(thread, DEVICES_COMMAND, COMMAND_QUEUES + command->count, fields);
    }
    epk_set_busy(thread, was_busy);
    return number;
}

void epk_device_after(struct device_call *call, uint64_t command, uint64_t earlier)
{
    if (call->thread && earlier && earlier < command)
        EPK_RECORD(call->thread, DEVICES_AFTER, command, command - earlier);
}

void epk_device_await(struct device_call *call, uint64_t command, enum devices_certainty certainty)
{
    if (!call->thread || !command)
        return;
    bool was_busy = epk_set_busy(call->thread, true);
    if (make_room(call->thread))
        EPK_RECORD(call->thread, DEVICES_AWAIT, command, ticks_until_end(call), certainty);
    epk_set_busy(call->thread, was_busy);
}

void epk_device_await_queue(struct device_call *call, uint32_t queue, enum devices_certainty certainty)
{
    struct device_command marker = {0};
    device_join(&marker, queue, DEVICES_AFTER_ALL);
    epk_device_await(call, epk_device_add_command(call, &marker), certainty);
}
