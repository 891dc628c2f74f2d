/** Each pattern is matched against `<rule>[<finding>] <construct path>`. */
export const NAG_EXCEPTIONS = [
  [/-S1 .*\/Leases\//, 'Each faulted host reads its lease twice a second; logging that would cost more than it tells.'],
  [/-S1 .*\/Audit\//, 'Object Lock keeps every version. Logging reads would need a third retained bucket.'],
  [/-SF1 /, 'The state machine passes only ids. Its history is kept for 90 days, and each task logs its result.'],
  [/-SF2 /, 'A run is one chain of tasks, which its history and its report already time.'],
  [
    /-IAM5\[Resource::<ChaosStorage(Leases|Audit)\w+\.Arn>\/(recordings\/)?\*\]/,
    "Keys in Squall's own buckets are made for each run or recording.",
  ],
  [/-IAM5\[Resource::\*\] .*\/Functions\//, 'Only for reads that take no resource; a test lists those actions.'],
  [/-IAM5\[.*:instance\/\*\]/, 'Hosts come and go. Injection is limited by tag, and a revert must reach any host.'],
  [/-IAM5\[.*:key\/\*\] .*\/Hold\//, 'Only kms:DescribeKey, to refuse a stop that could not be undone.'],
  [/-IAM5\[.*:execution:Squall-[\w-]+:\*\]/, "Executions of Squall's own state machine are named for their runs."],
  [/-IAM5\[.*:document\/\*\]/, 'Only ssm:GetCalendarState, since a template may name any Change Calendar.'],
  [/-IAM5\[.*:schedule\/<\w+>\/\*\]/, "Schedules in Squall's own group are named for their templates."],
  [/-IAM5\[.*:workspace\/\*\]/, "Only aps:QueryMetrics, since a template may name any of the account's workspaces."],
  [/-IAM5\[.*-assets-.*\/\*\.(cjs|tgz)\]/, 'A run that began before an update needs the earlier agent and runtimes.'],
  [/-IAM5\[.*:execute-api:.*\/\$default\/[A-Z]+\/[a-z-]+\/\*\]/, "The star stands for the id in one route's path."],
];
