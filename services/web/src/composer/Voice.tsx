import { Mic, Square } from "lucide";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../api/client";
import { useViewer } from "../lib/viewer";
import { IconButton, Spinner } from "../ui/Icon";
import { attempt } from "../ui/overlays";

const RECORDING_MAX_MS = 10 * 60_000;

async function record(started: (recorder: MediaRecorder) => void): Promise<Blob> {
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
    throw new Error("The microphone cannot be used. Allow it for this site.");
  });
  const recorder = new MediaRecorder(microphone);
  const limit = setTimeout(() => recorder.stop(), RECORDING_MAX_MS);
  const recording = new Promise<Blob>((resolve) => {
    recorder.ondataavailable = (event) => resolve(event.data);
  });
  recorder.start();
  started(recorder);
  const audio = await recording;
  clearTimeout(limit);
  for (const track of microphone.getTracks()) {
    track.stop();
  }
  return audio;
}

/** Dictation. It is absent where it is not set up, or the page may not use a microphone. */
export function Voice({ heard }: { heard(text: string): void }): VNode | null {
  const { features } = useViewer();
  const [state, setState] = useState<"idle" | "recording" | "transcribing">("idle");
  const recorder = useRef<MediaRecorder | null>(null);
  const listener = useRef<typeof heard | null>(heard);
  listener.current = heard;
  useEffect(
    () => () => {
      listener.current = null;
      recorder.current?.stop();
    },
    [],
  );

  const dictate = async () => {
    const body = await record((started) => {
      recorder.current = started;
      setState("recording");
    });
    if (listener.current) {
      setState("transcribing");
      const reply = await request("/v1/transcriptions", { method: "POST", body });
      const { text }: { text: string } = await reply.json();
      listener.current?.(text.trim());
    }
  };
  if (!features?.transcription || !navigator.mediaDevices) {
    return null;
  }
  if (state === "transcribing") {
    return (
      <span class="tool" role="status" aria-label="Transcribing">
        <Spinner />
      </span>
    );
  }
  return state === "recording" ? (
    <IconButton
      icon={Square}
      label="Stop dictating"
      class="recording"
      onClick={() => recorder.current?.stop()}
    />
  ) : (
    <IconButton
      icon={Mic}
      label="Dictate"
      onClick={() => attempt(dictate().finally(() => setState("idle")))}
    />
  );
}
