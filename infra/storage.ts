import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AnyPrincipal, Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { BlockPublicAccess, Bucket, BucketEncryption, ObjectLockRetention } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { Policy } from '../shared/policy/policy.ts';
import { LEASE_PREFIX } from '../shared/protocol/lease.ts';
import { RETENTION_DAYS, retentionPrefix } from '../shared/traffic/stored/retention.ts';

const KEEP = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;
const LEASE_DAYS = 30;

const privateBucket = {
  blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
  encryption: BucketEncryption.S3_MANAGED,
  enforceSSL: true,
  removalPolicy: KEEP,
};

export class Storage extends Construct {
  readonly table: Table;
  readonly leaseBucket: Bucket;
  readonly auditBucket: Bucket;

  constructor(scope: Construct, id: string, audit: Policy['audit']) {
    super(scope, id);

    this.table = new Table(this, 'Table', {
      partitionKey: { name: 'pk', type: AttributeType.STRING },
      sortKey: { name: 'sk', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
      timeToLiveAttribute: 'expiresAt',
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      removalPolicy: KEEP,
    });

    // CloudFormation cannot delete a bucket that holds anything, so this one stays and empties itself.
    this.leaseBucket = new Bucket(this, 'Leases', {
      ...privateBucket,
      // Where rules overlap, the shortest holds.
      lifecycleRules: [
        { expiration: Duration.days(Math.max(...RETENTION_DAYS)) },
        ...[LEASE_PREFIX, 'reports/'].map((prefix) => ({ prefix, expiration: Duration.days(LEASE_DAYS) })),
        ...RETENTION_DAYS.map((days) => ({ prefix: retentionPrefix(days), expiration: Duration.days(days) })),
      ],
    });

    this.auditBucket = new Bucket(this, 'Audit', {
      ...privateBucket,
      versioned: true,
      objectLockDefaultRetention: ObjectLockRetention[audit.mode](Duration.days(audit.retentionDays)),
    });
    this.auditBucket.addToResourcePolicy(
      new PolicyStatement({
        // Object Lock allows a plain delete, whose marker hides the record.
        sid: 'NoDeleteMarkers',
        effect: Effect.DENY,
        principals: [new AnyPrincipal()],
        actions: ['s3:DeleteObject'],
        resources: [this.auditBucket.arnForObjects('*')],
      }),
    );
    this.auditBucket.policy?.applyRemovalPolicy(KEEP);
  }
}

export function logGroup(scope: Construct): LogGroup {
  return new LogGroup(scope, 'Logs', { retention: RetentionDays.THREE_MONTHS, removalPolicy: RemovalPolicy.DESTROY });
}
