// What the admin API answers, and what the page's modules pass between them.

declare const Chart: any;

type Child = Node | string | false | undefined | Child[];

interface View {
  title: string;
  element: HTMLElement;
  /** Called about once a second while it is shown. */
  refresh(overview: Overview): Promise<void>;
  close?(): void;
}

interface Traffic { allowed: number; refused: number }
interface Timing { count: number; microseconds: number }
type BreakerState = 'closed' | 'open' | 'half_open';

interface PolicySummary extends Traffic {
  name: string; waiters: number; breaker?: BreakerState; shadow: boolean;
  adaptive: {limit: string; count: number}[];
}

interface StoreReport {
  kind: 'memory' | 'redis'; keys: number; bytes: number; refused_full: number;
  connected?: boolean; calls?: number; errors?: number; degraded?: number; latency?: Timing;
}

interface NodeReport {
  id: string; self: boolean; weight: number; share: number;
  name?: string; rules?: string; state?: string; refusal?: string;
}

interface Overview extends Traffic {
  name: string; uptime: number; seconds: number; waiters: number; reload_failed: boolean;
  policies: PolicySummary[];
  store: StoreReport;
  alerts: {name: string; policy: string; summary: string; started: number}[];
  nodes?: NodeReport[];
  publication?: {rules: string; from: string; time: number};
}

interface LimitReport {
  name: string; kind: string; algorithm?: string; per?: string[]; overrides?: number;
  shadow_refusals?: number; adaptive?: number; floor?: number; ceiling?: number;
  variants: (Traffic & {name: string})[];
}

interface PolicyReport extends Traffic {
  name: string; waiters: number; breaker?: BreakerState; breaker_openings: number; in_rules: boolean; waits: Timing;
  refusals: {reason: string; limit: string; count: number}[];
  limits: LimitReport[];
}

interface Series { policy: string; allowed: number[]; refused: number[] }
interface TrafficReport { step: number; series: Series[] }

interface HotKey {
  policy: string; attrs: Record<string, string>; cut: boolean; requests: number; refused: number; shadowed: number;
}

interface Answer {
  allowed: boolean; reason?: string; limit?: string; remaining?: number; retry_after_ms?: number;
  reset_after_ms?: number; degraded?: boolean;
}

interface LimitExplanation {
  name: string; use: 'applies' | 'other_condition' | 'other_hours' | 'lacks_attribute'; shadow: boolean;
  missing?: string; override?: number; variant?: string; algorithm?: string; size?: number;
  key?: Record<string, string>; standing?: Answer;
}

interface Explanation { blocked: boolean; exempt: boolean; verdict?: Answer; limits: LimitExplanation[] }

interface RulesReport {
  file: string; text: string; version: string; read_only: string; unsaved: boolean; can_publish: boolean;
}

/** A line of a diff. `number` is its place in the new text, or in the old if it is removed. */
interface DiffLine { sign: ' ' | '+' | '-'; number: number; text: string }
