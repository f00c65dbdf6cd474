import type { VNode } from "preact";

export interface Bar {
  label: string;
  value: number;
}

interface ChartProps {
  title: string;
  bars: Bar[];
  format(value: number): string;
}

/** The least of 1, 2, 5, 10, 20 and so on that is not below `value`. */
function ceiling(value: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 2, 5].find((step) => step * magnitude >= value) ?? 10);
}

export function BarChart({ title, bars, format }: ChartProps): VNode {
  const total = bars.reduce((sum, bar) => sum + bar.value, 0);
  const highest = Math.max(...bars.map((bar) => bar.value));
  const top = highest ? ceiling(highest) : 1;
  const words = ({ label, value }: Bar) => `${label}: ${format(value)}`;
  const summary = bars
    .filter((bar) => bar.value)
    .map(words)
    .join("; ");
  return (
    <figure class="card chart">
      <figcaption>
        <span class="muted">{title}</span>
        <strong>{format(total)}</strong>
      </figcaption>
      <small class="top-mark">{highest > 0 && format(top)}</small>
      <div class="bars" role="img" aria-label={`${title} by day. ${summary}`}>
        {bars.map((bar) => (
          <span key={bar.label} title={words(bar)}>
            {bar.value > 0 && <span style={{ height: `${(100 * bar.value) / top}%` }} />}
          </span>
        ))}
      </div>
      <div class="axis">
        <small>{bars[0]?.label}</small>
        <small>{bars.at(-1)?.label}</small>
      </div>
    </figure>
  );
}
